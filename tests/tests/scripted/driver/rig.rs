//! Objects made by the C calls alone.

use std::ptr::{null, null_mut};

use cl_hl::cl_core::{Events, Owned, Result, call, cl_sys::*, info};
use cl_tests::scripted::{Config, Driver};

/// Two queues and a buffer of four bytes.
pub(crate) struct Rig {
    pub(crate) context: Owned<cl_context>,
    pub(crate) queues: [Owned<cl_command_queue>; 2],
    pub(crate) buffer: Owned<cl_mem>,
}

pub(crate) fn none<'a>() -> Events<'a> {
    Events::default()
}

/// Enqueues a command behind `wait`, and returns its event.
pub(crate) fn event_of(
    wait: &[cl_event],
    enqueue: impl FnOnce(Events<'_>) -> Result<()>,
) -> Result<Owned<cl_event>> {
    let mut event = null_mut();
    enqueue(Events {
        wait,
        done: Some(&mut event),
    })?;
    Ok(unsafe { Owned::from_raw(event) })
}

pub(crate) fn status(event: &Owned<cl_event>) -> cl_int {
    unsafe { info::query(event.as_raw(), CL_EVENT_COMMAND_EXECUTION_STATUS) }.unwrap()
}

impl Rig {
    pub(crate) fn new(driver: &Driver) -> Result<Self> {
        let device = driver.device(0);
        let context = unsafe { call::create_context(null(), &[device], None, null_mut())? };
        let queue = || unsafe { call::create_command_queue(context.as_raw(), device, 0) };
        let buffer = unsafe { call::create_buffer(context.as_raw(), 0, 4, null_mut())? };
        Ok(Self {
            queues: [queue()?, queue()?],
            context,
            buffer,
        })
    }

    pub(crate) fn queue(&self, index: usize) -> cl_command_queue {
        self.queues[index].as_raw()
    }

    pub(crate) fn fill(
        &self,
        queue: usize,
        byte: u8,
        wait: &[cl_event],
    ) -> Result<Owned<cl_event>> {
        let (queue, buffer, pattern) = (
            self.queue(queue),
            self.buffer.as_raw(),
            (&raw const byte).cast(),
        );
        event_of(wait, |events| unsafe {
            call::enqueue_fill_buffer(queue, buffer, pattern, 1, 0, 4, events)
        })
    }

    pub(crate) fn read(&self, queue: usize, wait: &[cl_event]) -> Result<[u8; 4]> {
        let mut bytes = [0; 4];
        let (buffer, events) = (self.buffer.as_raw(), Events { wait, done: None });
        unsafe {
            call::enqueue_read_buffer(
                self.queue(queue),
                buffer,
                true,
                0,
                4,
                bytes.as_mut_ptr().cast(),
                events,
            )?
        };
        Ok(bytes)
    }

    pub(crate) fn kernel(&self, driver: &Driver) -> Result<Owned<cl_kernel>> {
        driver.kernel("add", |launch| {
            let (amount, count) = (launch.value::<u8>(1), launch.global[0]);
            launch.memory::<u8>(0)[..count]
                .iter_mut()
                .for_each(|byte| *byte += amount);
        });
        let source = c"kernel void add(global uchar *bytes, uchar amount) {}";
        unsafe {
            let program = call::create_program_with_source(
                self.context.as_raw(),
                &[source.as_ptr()],
                null(),
            )?;
            call::build_program(program.as_raw(), &[], null(), None, null_mut())?;
            call::create_kernel(program.as_raw(), c"add".as_ptr())
        }
    }

    pub(crate) fn add(&self, kernel: &Owned<cl_kernel>, amount: u8, count: usize) -> Result<()> {
        let (kernel, buffer) = (kernel.as_raw(), self.buffer.as_raw());
        unsafe {
            call::set_kernel_arg(kernel, 0, size_of::<cl_mem>(), (&raw const buffer).cast())?;
            call::set_kernel_arg(kernel, 1, 1, (&raw const amount).cast())?;
            call::enqueue_nd_range_kernel(self.queue(0), kernel, 1, null(), &count, null(), none())
        }
    }
}

pub(crate) fn start(config: Config) -> (Driver, Rig) {
    let driver = Driver::new(config);
    let rig = Rig::new(&driver).unwrap();
    (driver, rig)
}

#[track_caller]
pub(crate) fn assert_violations(driver: &Driver, expected: &[&str]) {
    let found = driver.violations();
    let matching = found
        .iter()
        .zip(expected)
        .all(|(found, expected)| found.contains(expected));
    assert!(matching && found.len() == expected.len(), "{found:#?}");
}
