//! Each driver call of each scenario fails in turn: an error or the right result, and no leak.

use std::{sync::mpsc, time::Duration};

use cl_hl::{
    Buffer, ClMem, Context, Device, Event, Local, Pipe, Platform, Program, Queue, Result, Timeline,
    UserEvent, Version,
};
use cl_tests::{
    Fixture,
    scripted::{Config, Driver, sweep, sweep_profiles},
};

const SOURCE: &str = "
kernel void add(global int* to, global const int* from, int extra, local int* tile) {}
kernel void put(write_only pipe int out, int value) {}
kernel void take(read_only pipe int in, global int* out) {}";

/// Sweeps a scenario on a driver that runs commands at once, on one that runs them late, and
/// under each profile.
fn sweep_all(name: &str, scenario: impl Fn(&Driver) -> Result<()>) {
    sweep(name, Config::default(), &scenario);
    sweep(&format!("{name}, deferred"), Config::deferred(), &scenario);
    sweep_profiles(name, &scenario);
}

#[test]
fn set_up() {
    sweep_all("set-up", |_| {
        let _ = Platform::all()?;
        let context = Context::builder(&[Device::best()?])
            .on_error(|_| ())
            .build()?;
        let queue = Queue::builder(&context).profiling().build()?;
        let buffer = Buffer::<u8>::uninit(&context, 4)?;
        // SAFETY: the handles are live, and the buffer is never read.
        let (again, adopted) = unsafe {
            (
                Queue::from_raw_retained(queue.as_raw())?,
                Event::from_raw_retained(queue.marker()?.as_raw())?,
            )
        };
        assert!(again == queue && adopted.context() == buffer.context());
        if queue.device().api_version() >= Version::V3_0 {
            context.on_release(|| ())?;
        }
        buffer.on_release(|| ())?;
        queue.finish()
    });
}

#[test]
fn build() {
    sweep_all("build", |driver| {
        let f = Fixture::scripted(driver)?;
        assert!(Program::build(&f.context, "#error no").is_err());
        let kernel = Program::builder(SOURCE)
            .options("-w")
            .build(&f.context)?
            .kernel("add")?;
        assert_eq!(kernel.duplicate()?.parameters().map(<[_]>::len), Some(4));
        Ok::<_, cl_hl::Error>(())
    });
}

#[test]
fn transfer() {
    sweep_all("transfer", |driver| {
        let f = Fixture::scripted(driver)?;
        let second = Queue::new(&f.context)?;
        let from = Buffer::from_slice(&f.queue, &[[1u8, 2, 3]; 2])?;
        let mut to = f.context.pool().zeroed::<[u8; 3]>(&second, 5)?;
        second.copy(&mut to.slice_mut(..2)?, &from)?;
        second.hand_off(&mut to)?;
        f.queue.fill(&mut to.slice_mut(3..)?, [4, 5, 6])?;
        let (last, mut out) = (vec![[7; 3]], vec![[9; 3]; 5]);
        cl_hl::scope(|scope| {
            let written = scope.write(&second.after(&[]), &mut to.slice_mut(4..)?, &last)?;
            scope.read(&f.queue.after(&[written]), &to, &mut out)
        })?;
        assert_eq!(out, [[1, 2, 3], [1, 2, 3], [0; 3], [4, 5, 6], [7; 3]]);
        drop(f.queue.write_owned(&mut to, vec![[8; 3]; 5])?);
        assert_eq!(
            second.read_owned(&to, out)?.wait()?,
            f.queue.read_to_vec(&to)?
        );
        Ok(())
    });
}

#[test]
fn launch() {
    let scenario = |driver: &Driver| {
        driver.kernel("add", |launch| {
            let sum = launch.memory::<i32>(1)[0] + launch.value::<i32>(2);
            launch.memory::<i32>(0)[0] += sum;
        });
        let f = Fixture::scripted(driver)?;
        let timeline = Timeline::new();
        let second = Queue::builder(&f.context)
            .record(&timeline, "second")
            .build()?;
        let mut add = Program::build(&f.context, SOURCE)?.kernel("add")?;
        let (mut to, from) = (
            Buffer::<i32>::zeroed(&f.queue, 2048)?,
            Buffer::from_slice(&f.queue, &[5])?,
        );
        // SAFETY: the body touches the first element of each.
        unsafe {
            add.launch(&f.queue, 1, (&mut to, &from, 1, Local::<i32>::new(1)))?;
            let (front, back) = to.split_at_mut(1024)?;
            add.launch(&second, 1, (back, &front, 10, Local::<i32>::new(1)))?;
        }
        let out = f.queue.read_to_vec(&to)?;
        assert_eq!((out[0], out[1024]), (6, 16));
        let summary = timeline.summary()?;
        assert!(summary.missed > 0 || summary.totals.iter().any(|total| &*total.name == "add"));
        Ok(())
    };
    sweep_all("launch", scenario);
    // Under this name the platform gets NVIDIA's work-arounds.
    let name = "NVIDIA CUDA".into();
    sweep(
        "launch, NVIDIA",
        Config {
            name,
            ..Config::deferred()
        },
        scenario,
    );
}

#[test]
fn map() {
    sweep_all("map", |driver| {
        let f = Fixture::scripted(driver)?;
        let second = Queue::new(&f.context)?;
        let mut buffer = Buffer::from_slice(&f.queue, &[1u16, 2])?;
        second.map_mut(&mut buffer)?.reverse();
        assert_eq!(*second.map(&buffer)?, [2, 1]);
        let mapped = f.queue.map(&buffer)?;
        assert_eq!(*mapped, [2, 1]);
        mapped.unmap()?;
        f.queue.finish()
    });
}

#[test]
fn pipe() {
    // Under this name the platform gets the padding, and its record of sizes.
    sweep(
        "pipe",
        Config {
            name: "Intel(R) OpenCL".into(),
            ..Config::deferred()
        },
        |driver| {
            driver.kernel("put", |launch| {
                assert!(launch.send(0, launch.value::<i32>(1)))
            });
            driver.kernel("take", |launch| {
                launch.memory::<i32>(1)[0] = launch.receive(0).unwrap()
            });
            let f = Fixture::scripted(driver)?;
            let (program, second) = (Program::build(&f.context, SOURCE)?, Queue::new(&f.context)?);
            let (mut pipe, mut out) = (
                Pipe::<i32>::with_capacity(&f.context, 4)?,
                Buffer::<i32>::zeroed(&f.queue, 1)?,
            );
            // SAFETY: one packet goes in, and comes out into one element.
            unsafe {
                program
                    .kernel("put")?
                    .launch(&f.queue, 1, (&mut pipe, 42))?;
                program
                    .kernel("take")?
                    .launch(&second, 1, (&mut pipe, &mut out))?;
            }
            assert_eq!(
                (pipe.pipe_packet_size()?, f.queue.read_to_vec(&out)?),
                (4, vec![42])
            );
            Ok::<_, cl_hl::Error>(())
        },
    );
}

#[test]
fn future() {
    sweep_all("future", |driver| {
        let f = Fixture::scripted(driver)?;
        let mut buffer = Buffer::<u8>::zeroed(&f.queue, 2)?;
        pollster::block_on(async {
            f.queue.after(&[]).fill(&mut buffer, 3)?.await?;
            assert_eq!(f.queue.read_owned(&buffer, vec![0; 2])?.await?, [3; 2]);
            Ok::<_, cl_hl::Error>(())
        })?;
        let (sender, outcome) = mpsc::channel();
        f.queue
            .marker()?
            .on_complete(move |outcome| sender.send(outcome).unwrap())?;
        outcome.recv().unwrap()
    });
}

#[test]
fn user_event() {
    sweep_all("user event", |driver| {
        let f = Fixture::scripted(driver)?;
        let mut buffer = Buffer::<u8>::zeroed(&f.queue, 2)?;
        let user_event = UserEvent::new(&f.context)?;
        f.queue.after(&[user_event.event()]).fill(&mut buffer, 3)?;
        let read = Queue::new(&f.context)?.read_owned(&buffer, vec![0; 2])?;
        drop(buffer);
        assert!(!read.event().wait_timeout(Duration::ZERO)?);
        user_event.complete()?;
        assert_eq!(read.wait()?, [3; 2]);
        Ok(())
    });
}
