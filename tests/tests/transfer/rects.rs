//! Rectangles of buffers, against a plain model.

use cl_hl::{Buffer, BufferBuilder, Context, MemFlags, Queue, Rect, TransferRoute};
use cl_tests::{proptest_config, refused, setup};
use proptest::{prelude::*, test_runner::TestRunner};

/// An element whose size is no power of two.
type Cell = [u8; 3];

#[derive(Clone, Copy, Debug)]
struct Spot {
    size: [usize; 3],
    origin: [usize; 3],
    grid: [usize; 3],
}

impl Spot {
    fn rect(self) -> Rect {
        Rect::new(self.size).at(self.origin).within(self.grid)
    }

    /// The index of each element, or `None` if the box leaves its grid or an array of `len`.
    fn indices(self, len: usize) -> Option<Vec<usize>> {
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let end = self.origin[axis].checked_add(self.size[axis])?;
            (end <= self.grid[axis]).then_some(self.origin[axis]..end)
        });
        let (xs, ys, zs) = (x?, y?, z?);
        let mut indices = Vec::new();
        for z in zs.take_while(|_| !self.size.contains(&0)) {
            for y in ys.clone() {
                for x in xs.clone() {
                    let row = z.checked_mul(self.grid[1])?.checked_add(y)?;
                    let index = row.checked_mul(self.grid[0])?.checked_add(x)?;
                    indices.push(Some(index).filter(|&index| index < len)?);
                }
            }
        }
        Some(indices)
    }
}

fn cells(len: usize, seed: u8) -> Vec<Cell> {
    (0..len).map(|i| [i as u8, (i >> 8) as u8, seed]).collect()
}

/// Two boxes of one size that lie inside their grids.
fn fitting() -> impl Strategy<Value = [Spot; 2]> {
    let margins = || [0..3usize, 0..3, 0..2];
    (
        [1..6usize, 1..5, 1..4],
        [(margins(), margins()), (margins(), margins())],
    )
        .prop_map(|(size, sides)| {
            sides.map(|(origin, after)| Spot {
                size,
                origin,
                grid: [0, 1, 2].map(|axis| origin[axis] + size[axis] + after[axis]),
            })
        })
}

fn moved(to: &[Cell], target: Spot, from: &[Cell], source: Spot) -> Option<Vec<Cell>> {
    let mut result = to.to_vec();
    for (to, index) in target
        .indices(to.len())?
        .into_iter()
        .zip(source.indices(from.len())?)
    {
        result[to] = from[index];
    }
    Some(result)
}

fn check_every_form(queue: &Queue, [a, b]: [Spot; 2], skip: usize) -> cl_hl::Result<()> {
    // Each array ends with its box, and the buffer's is a view that starts anywhere.
    let len = |spot: Spot| spot.indices(usize::MAX).unwrap().last().unwrap() + 1;
    let (all, host) = (cells(skip + len(a), 1), cells(len(b), 2));
    let written = [&all[..skip], &moved(&all[skip..], a, &host, b).unwrap()].concat();
    let read = moved(&host, b, &all[skip..], a).unwrap();
    let (a, b) = (a.rect(), b.rect());
    for form in 0..5 {
        let (mut buffer, mut out) = (Buffer::from_slice(queue, &all)?, host.clone());
        let mut view = buffer.slice_mut(skip..)?;
        match form {
            0 => {
                queue.read_rect(&view, a, &mut out, b)?;
                queue.write_rect(&mut view, a, &host, b)?;
            }
            1 => cl_hl::scope(|scope| {
                scope.read_rect(queue, &view, a, &mut out, b)?;
                scope.write_rect(queue, &mut view, a, &host, b)
            })?,
            2 => {
                let download = queue.read_rect_owned(&view, a, out, b)?;
                queue
                    .write_rect_owned(&mut view, a, host.clone(), b)?
                    .wait()?;
                out = download.wait()?;
            }
            3 => {
                let mut other = Buffer::from_slice(queue, &host)?;
                queue.copy_rect(&mut other, b, &view, a)?;
                out = queue.read_to_vec(&other)?;
                queue.copy_rect(&mut view, a, &Buffer::from_slice(queue, &host)?, b)?;
            }
            _ => {
                let mut both = Buffer::from_slice(queue, &[&host[..], &all[skip..]].concat())?;
                let (mut front, back) = both.split_at_mut(host.len())?;
                queue
                    .after(&[])
                    .copy_rect(&mut front, b, &back, a)?
                    .wait()?;
                out = queue.read_to_vec(&front)?;
                queue
                    .after(&[])
                    .write_rect(&mut view, a, &host, b)?
                    .wait()?;
            }
        }
        assert_eq!(out, read, "form {form}");
        assert_eq!(queue.read_to_vec(&buffer)?, written, "form {form}");
    }
    Ok(())
}

fn check_route(route: TransferRoute, cases: u32) {
    let fixture = setup();
    fixture.context.set_transfer_route(route);
    let check = |(spots, skip)| Ok(check_every_form(&fixture.queue, spots, skip)?);
    TestRunner::new(proptest_config(cases))
        .run(&(fitting(), 0..40usize), check)
        .unwrap();
}

#[test]
fn rectangles_match_the_model_in_every_form() {
    check_route(TransferRoute::Auto, 96);
}

#[test]
fn staged_rectangles_match_the_model_when_cut_inside_rows() {
    check_route(TransferRoute::Staged { chunk: 7 }, 12);
}

#[test]
fn staged_rectangles_match_the_model_when_cut_between_rows_and_slices() {
    check_route(TransferRoute::Staged { chunk: 40 }, 24);
}

#[test]
fn mapped_rectangles_match_the_model() {
    check_route(TransferRoute::Mapped, 48);
}

#[test]
fn any_numbers_give_the_models_result_or_an_error() {
    let fixture = setup();
    let (queue, data) = (&fixture.queue, cells(60, 1));
    let buffer = Buffer::from_slice(queue, &data).unwrap();
    let huge = (0..usize::BITS, 0..3usize)
        .prop_map(|(shift, less)| (usize::MAX >> shift).saturating_sub(less));
    let number = |small| prop_oneof![6 => small, 1 => huge.clone(), 1 => usize::MAX - 1..];
    let three = |small: std::ops::Range<usize>| [(); 3].map(|()| number(small.clone()));
    let accepted = std::cell::Cell::new(0);
    let check = |(size, origin, grid)| {
        let spot = Spot { size, origin, grid };
        let mut out = cells(60, 2);
        let expected = moved(&out, spot, &data, spot);
        let outcome = queue.read_rect(&buffer, spot.rect(), &mut out, spot.rect());
        accepted.set(accepted.get() + usize::from(outcome.is_ok() && !size.contains(&0)));
        prop_assert_eq!(outcome.ok().map(|()| out), expected);
        Ok(())
    };
    TestRunner::new(proptest_config(6000))
        .run(&(three(0..4), three(0..2), three(2..6)), check)
        .unwrap();
    assert!(
        accepted.get() > 100,
        "only {} cases moved data",
        accepted.get()
    );
}

#[test]
fn bad_rectangles_are_refused_with_their_numbers() -> cl_hl::Result<()> {
    let fixture = setup();
    let queue = &fixture.queue;
    let (mut buffer, data) = (Buffer::<u8>::zeroed(queue, 12)?, [1; 12]);
    let mut write = |to: Rect, from: [usize; 2]| queue.write_rect(&mut buffer, to, &data, from);
    refused(
        write(Rect::new([2, 3]), [3, 2]),
        &["[3, 2, 1]", "[2, 3, 1]"],
    );
    refused(
        write(Rect::new([2, 2]).at([1, 0]), [2, 2]),
        &["at [1, 0, 0]", "within [2, 2, 1]"],
    );
    refused(
        write(Rect::new([2, 2]).at([0, 2]).within([4]), [2, 2]),
        &["element 13", "length of 12"],
    );
    refused(
        queue.write_rect(&mut buffer, [4, 3], &data[1..], [4, 3]),
        &["element 11", "length of 11"],
    );
    let kept = queue
        .write_rect_owned(&mut buffer, [2], vec![7], [2])
        .unwrap_err();
    assert_eq!(kept.value, Some(vec![7]));
    assert_eq!(queue.read_to_vec(&buffer)?, [0; 12]);

    let mut hidden = BufferBuilder::new()
        .flags(MemFlags::HOST_NO_ACCESS)
        .zeroed(queue, 4)?;
    refused(
        queue.write_rect(&mut hidden, [2, 2], &data, [2, 2]),
        &["HOST_NO_ACCESS"],
    );
    let other = Queue::new(&Context::new(&fixture.device)?)?;
    refused(
        other.copy_rect(&mut hidden, [0], &buffer, [0]),
        &["another context"],
    );
    Ok(())
}

#[test]
fn a_large_rectangle_takes_the_default_route() -> cl_hl::Result<()> {
    let fixture = setup();
    let (queue, pitch, size) = (&fixture.queue, 2100, [2051, 2077]);
    let data: Vec<u32> = (0..(pitch * size[1]) as u32).collect();
    let rect = Rect::new(size).at([5, 0]).within([pitch]);
    let mut buffer = Buffer::zeroed(queue, data.len())?;
    cl_hl::scope(|scope| scope.write_rect(queue, &mut buffer, rect, &data, rect))?;
    let mut out = vec![0; size[0] * size[1]];
    queue.read_rect(&buffer, rect, &mut out, size)?;
    assert!(
        out.chunks(size[0])
            .eq(data.chunks(pitch).map(|row| &row[5..][..size[0]]))
    );
    Ok(())
}
