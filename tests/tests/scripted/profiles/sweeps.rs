//! Under each profile, every driver call of these scenarios fails in turn.

use cl_hl::{
    cl_core::{Events, call},
    pixel::Unorm,
    *,
};
use cl_tests::{
    Fixture,
    scripted::{Driver, Profile, sweep, sweep_profiles},
};

const SOURCE: &str = "kernel void add(global int* to, global const int* from, int extra) {}";

kernels! {
    // SAFETY: the scripted body touches the first element of each.
    unsafe struct Kernels = SOURCE {
        safe fn add(to: &mut [i32], from: &[i32], extra: i32) over 1 where to.len() > 0, from.len() > 0;
    }
}

/// Two queues of one context, on a driver that has a body for `add`.
fn queues(driver: &Driver) -> Result<[Queue; 2]> {
    driver.kernel("add", |launch| {
        let sum = launch.memory::<i32>(1)[0] + launch.value::<i32>(2);
        launch.memory::<i32>(0)[0] += sum;
    });
    let f = Fixture::scripted(driver)?;
    Ok([Queue::new(&f.context)?, f.queue])
}

#[test]
fn argument_lists_and_typed_kernels() {
    sweep_profiles("lists and typed kernels", |driver| -> Result<()> {
        let [first, second] = queues(driver)?;
        let kernels = Kernels::new(first.context())?;
        let (mut to, from) = (
            Buffer::from_slice(&first, &[1])?,
            Buffer::from_slice(&first, &[20])?,
        );
        kernels.add(&second, &mut to, &from, 300)?;
        let mut args = Args::new();
        args.push(&mut to);
        args.push(SameAs(0));
        args.push(Unchecked(4000u32));
        // SAFETY: as in the declaration.
        unsafe { kernels.program().kernel("add")?.launch(&first, 1, args) }?;
        assert_eq!(second.read_to_vec(&to)?, [4642]);
        Ok(())
    });
}

#[test]
fn other_codes_commands() {
    sweep_profiles("other code's commands", |driver| -> Result<()> {
        let [host, own] = queues(driver)?;
        let from = Buffer::from_slice(&own, &[1u8, 2])?;
        let mut frame = Buffer::<u8>::zeroed(&own, 2)?;
        let (a, b) = (host.raw_read(&from)?.mem, host.raw_write(&mut frame)?.mem);
        // SAFETY: the handles are live, each buffer has two bytes, and `frame` is not used again.
        let adopted = unsafe {
            call::enqueue_copy_buffer(host.as_raw(), a, b, 0, 0, 2, Events::default())?;
            Buffer::<u8>::from_raw_on(&Queue::from_raw_retained(host.as_raw())?, b)?
        };
        assert_eq!(own.read_to_vec(&adopted)?, [1, 2]);
        Ok(())
    });
}

#[test]
fn each_route_of_a_transfer() {
    for route in [TransferRoute::Staged { chunk: 8 }, TransferRoute::Mapped] {
        sweep_profiles(&format!("{route:?}"), |driver| -> Result<()> {
            let [first, second] = queues(driver)?;
            first.context().set_transfer_route(route);
            let mut buffer = Buffer::from_slice(&first, &[1u32, 2, 3, 4, 5, 6])?;
            drop(second.write_owned(&mut buffer.slice_mut(4..)?, vec![7, 8])?);
            let (rect, mut out) = (Rect::new([2, 2]).within([4]), [0; 4]);
            first.read_rect(&buffer, rect, &mut out, [2, 2])?;
            assert_eq!(out, [1, 2, 7, 8]);
            Ok(())
        });
    }
}

#[test]
fn images() {
    sweep_profiles("images", |driver| -> Result<()> {
        let [first, second] = queues(driver)?;
        let mut image = Image::<Rgba8>::zeroed(&first, [2, 1])?;
        second.fill_image(&mut image.region_mut([0], [1])?, Unorm([9; 4]))?;
        let mut mapped = first.map_image_mut(&mut image)?;
        mapped.rows_mut().for_each(|row| row[1].0[3] = 8);
        mapped.unmap()?;
        let bytes = second.read_image_to_vec(&UntypedImage::from(image))?;
        assert_eq!(bytes, [9, 9, 9, 9, 0, 0, 0, 8]);
        Ok(())
    });
}

#[test]
fn shared_memory() {
    for profile in [Profile::IntelGpu, Profile::Rocm] {
        let name = format!("shared memory, {profile:?}");
        sweep(&name, profile.into(), |driver| -> Result<()> {
            let [first, second] = queues(driver)?;
            let new = || Shared::<u8>::zeroed(&first, SharedKind::CoarseSvm, 3);
            let (mut from, mut to) = (new()?, new()?);
            drop(second.write_shared_owned(&mut from.slice_mut(1..)?, vec![1, 2])?);
            first.write_shared(&mut to, &second.map_shared(&from)?)?;
            assert_eq!(
                second.read_shared_owned(&to, vec![9; 3])?.wait()?,
                [0, 1, 2]
            );
            Ok(())
        });
    }
}

#[test]
fn the_program_cache() {
    sweep_profiles("program cache", |driver| -> Result<()> {
        let ([queue, _], folder) = (queues(driver)?, tempfile::tempdir().unwrap());
        let builder = Program::builder(SOURCE).cache_in(folder.path().join("cache"));
        for _ in 0..2 {
            let add = builder.build(queue.context())?.kernel("add")?;
            assert_eq!(add.parameters().map(<[_]>::len), Some(3));
        }
        Ok(())
    });
}
