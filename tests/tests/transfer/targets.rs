//! Buffers, rectangles, images and shared memory take the same routes, in the same forms.

use std::time::Duration;

use cl_hl::{
    Buffer, Context, Event, Image, Queue, Rect, Result, Shared, SharedKind, Timeline,
    TransferRoute, scope,
};
use cl_tests::{Feature, Runtime, offers, refused, runtime, setup};

use crate::routes::{ROUTES, STAGED, pattern};

const KINDS: [SharedKind; 5] = [
    SharedKind::CoarseSvm,
    SharedKind::FineSvm,
    SharedKind::HostUsm,
    SharedKind::DeviceUsm,
    SharedKind::SharedUsm,
];

fn has_svm(queue: &Queue) -> bool {
    offers(Feature::CoarseSvm, KINDS[0].check(queue.device()).is_ok())
}

#[test]
fn shared_memory_of_every_kind_transfers_in_every_form_on_every_route() -> Result<()> {
    let fixture = setup();
    let queue = &fixture.queue;
    if !has_svm(queue) {
        return Ok(());
    }
    for kind in KINDS
        .into_iter()
        .filter(|it| it.check(queue.device()).is_ok())
    {
        for (route, form) in ROUTES
            .into_iter()
            .flat_map(|it| [(it, 0), (it, 1), (it, 2)])
        {
            fixture.context.set_transfer_route(route);
            let (data, mut out) = (pattern(20_001, form), vec![0; 20_001]);
            let mut shared = Shared::<u8>::zeroed(queue, kind, 20_011)?;
            let mut view = shared.slice_mut(3..20_004)?;
            match form {
                0 => {
                    queue.write_shared(&mut view, &data)?;
                    queue.read_shared(&view, &mut out)?;
                }
                1 => scope(|scope| {
                    scope.write_shared(queue, &mut view, &data)?;
                    scope.read_shared(queue, &view, &mut out)
                })?,
                _ => {
                    drop(queue.write_shared_owned(&mut view, data.clone())?);
                    out = pollster::block_on(queue.read_shared_owned(&view, out)?)?;
                }
            }
            assert!(out == data, "{kind:?}, {route:?}, form {form}");
            fixture.context.set_transfer_route(TransferRoute::Direct);
            assert!(queue.read_shared_to_vec(&shared)? == [&[0; 3], &data[..], &[0; 7]].concat());
        }
    }
    let mut shared = Shared::<u8>::zeroed(queue, KINDS[0], 2)?;
    let refusal = queue.write_shared_owned(&mut shared, vec![7]).unwrap_err();
    assert_eq!(refusal.value, Some(vec![7]));
    refused(queue.read_shared_owned(&shared, vec![7]), &["2", "1"]);
    Ok(())
}

#[test]
fn a_guard_of_shared_memory_serves_as_the_host_slice_even_from_another_context() -> Result<()> {
    let fixture = setup();
    let queue = &fixture.queue;
    if !has_svm(queue) {
        return Ok(());
    }
    let foreign = Queue::new(&Context::new(&fixture.device)?)?;
    for (route, owner) in ROUTES.iter().flat_map(|&it| [(it, queue), (it, &foreign)]) {
        fixture.context.set_transfer_route(route);
        let [up, scoped] = [1, 2].map(|seed| pattern(20_001, seed));
        let mut other = Shared::<u8>::zeroed(owner, KINDS[0], up.len())?;
        let mut shared = Shared::<u8>::zeroed(queue, KINDS[0], up.len())?;
        let mut guard = owner.map_shared_mut(&mut other)?;

        guard.copy_from_slice(&up);
        queue.write_shared(&mut shared, &guard)?;
        let buffer = Buffer::from_slice(queue, &guard)?;
        assert!(queue.read_to_vec(&buffer)? == up, "{route:?}");
        guard.fill(0);
        queue.read_shared(&shared, &mut guard)?;
        assert!(guard[..] == up, "{route:?}");

        guard.copy_from_slice(&scoped);
        scope(|scope| scope.write_shared(queue, &mut shared, &guard))?;
        guard.fill(0);
        scope(|scope| scope.read_shared(queue, &shared, &mut guard))?;
        drop(guard);
        assert!(owner.read_shared_to_vec(&other)? == scoped, "{route:?}");
    }
    Ok(())
}

/// The commands that `transfers` makes on `route`, and what their event says that they took.
fn recorded(
    queue: &Queue,
    route: TransferRoute,
    transfer: impl FnOnce(&Queue) -> Result<Event>,
) -> Result<(Vec<String>, Duration, Duration)> {
    let timeline = Timeline::new();
    let recording = (Queue::builder(queue.context()).record(&timeline, "main")).build()?;
    queue.context().set_transfer_route(route);
    let event = transfer(&recording)?;
    event.wait()?;
    let spans = timeline.spans()?;
    let names = spans.iter().map(|span| span.name.to_string()).collect();
    let busy = spans.iter().map(|span| span.duration).sum();
    Ok((names, busy, event.profile()?.duration()))
}

#[test]
fn the_profile_of_a_transfer_covers_all_its_steps() -> Result<()> {
    let fixture = setup();
    if !offers(Feature::Timing, runtime() != Runtime::Rusticl) {
        return Ok(());
    }
    let mut data = pattern(1 << 20, 1);
    let mut buffer = Buffer::from_slice(&fixture.queue, &data)?;
    for route in [
        TransferRoute::Staged { chunk: 1 << 16 },
        TransferRoute::Mapped,
    ] {
        for is_upload in [true, false] {
            let (names, busy, profiled) =
                recorded(&fixture.queue, route, |queue| match is_upload {
                    true => queue.after(&[]).write(&mut buffer, &data),
                    false => queue.after(&[]).read(&buffer, &mut data),
                })?;
            assert!(
                names.len() > 1 && profiled >= busy,
                "{names:?}: {profiled:?} for {busy:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn rectangles_images_and_shared_memory_take_the_fast_routes() -> Result<()> {
    let fixture = setup();
    let (queue, data) = (&fixture.queue, pattern(40_000, 2));
    let pixels: &[[u8; 4]] = bytemuck::cast_slice(&data);
    let check = |transfer: &mut dyn FnMut(&Queue) -> Result<Event>| {
        let (mapped, ..) = recorded(queue, TransferRoute::Mapped, &mut *transfer)?;
        let (staged, ..) = recorded(queue, STAGED, transfer)?;
        assert!(
            mapped == ["map", "unmap"] && staged.len() >= 10,
            "{mapped:?}, {staged:?}"
        );
        Result::<()>::Ok(())
    };
    let (mut buffer, rect) = (
        Buffer::zeroed(queue, 10_100)?,
        Rect::new([100, 100]).within([101]),
    );
    check(&mut |queue| (queue.after(&[])).write_rect(&mut buffer, rect, pixels, [100, 100]))?;
    if offers(Feature::Images, fixture.device.image_support()?) {
        let mut image = Image::zeroed(queue, [100, 100])?;
        check(&mut |queue| queue.after(&[]).write_image(&mut image, pixels))?;
    }
    if has_svm(queue) {
        let mut shared = Shared::zeroed(queue, KINDS[0], data.len())?;
        check(&mut |queue| queue.after(&[]).write_shared(&mut shared, &data))?;
    }
    Ok(())
}

#[test]
fn a_box_of_an_image_arrives_between_padded_rows_on_every_route() -> Result<()> {
    let fixture = setup();
    let queue = &fixture.queue;
    if !offers(Feature::Images, fixture.device.image_support()?) {
        return Ok(());
    }
    let data = pattern(4 * 40 * 30 * 6, 3);
    let data: &[[u8; 4]] = bytemuck::cast_slice(&data);
    let (origin, size, grid) = ([2, 3, 1], [35, 20, 4], [40, 30, 6]);
    let inside = |index: usize| {
        let at = [index % 40, index / 40 % 30, index / 1200];
        (0..3).all(|axis| (origin[axis]..origin[axis] + size[axis]).contains(&at[axis]))
    };
    let expected =
        Vec::from_iter((0..data.len()).map(|at| if inside(at) { data[at] } else { [0; 4] }));
    let rect = Rect::new(size).at(origin).within(grid);
    for route in ROUTES {
        fixture.context.set_transfer_route(route);
        let (mut image, mut out) = (Image::zeroed(queue, grid)?, vec![[0; 4]; data.len()]);
        queue.write_image_rect(&mut image.region_mut(origin, size)?, data, rect)?;
        queue.read_image_rect(&image.region(origin, size)?, &mut out, rect)?;
        fixture.context.set_transfer_route(TransferRoute::Direct);
        assert!(
            out == expected && queue.read_image_to_vec(&image)? == expected,
            "{route:?}"
        );
    }
    Ok(())
}
