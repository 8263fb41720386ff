//! Devices, contexts, queues and events on a real runtime.

mod core;
mod device_queues;
mod devices;
mod ecosystem;
mod events;
mod exit;
mod failure;
mod load;
mod ordering;
mod ownership;
mod values;
