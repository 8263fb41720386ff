//! Launches and recordings, on real runtimes.

mod arguments;
mod command_buffer_checks;
mod command_buffers;
mod limits;
mod lists;
mod ranges;
mod tasks;
mod typed;
mod typed_arguments;
mod typed_expressions;
