//! The manual's pictures: bandwidth against size, and a timeline.

use std::{collections::BTreeSet, path::Path, time::Duration};

use anyhow::{Context, Result};
use cl_hl::Span;
use plotters::prelude::*;

use crate::report::{Row, size};

const OURS: RGBColor = RGBColor(0x00, 0x72, 0xB2);
const PINNED: RGBColor = RGBColor(0x00, 0x9E, 0x73);
const PEER: RGBColor = RGBColor(0xD5, 0x5E, 0x00);

/// Draws uploads and downloads side by side.
pub fn draw(rows: &[Row], svg: &Path) -> Result<()> {
    // The horizontal axis counts doublings.
    let series =
        |case: &str, variant: &str, seconds: fn(&Row) -> Option<f64>| {
            let rows = rows.iter().filter(|row| {
                row.case == case && row.variant == variant && row.bytes.is_power_of_two()
            });
            Vec::from_iter(rows.filter_map(|row| {
                Some((row.bytes.ilog2(), row.bytes as f64 / seconds(row)? / 1e9))
            }))
        };
    let panels = [("upload", "up"), ("download", "down")].map(|(case, way)| {
        let lines = [
            (
                "cl-hl, PinnedVec",
                PINNED,
                series("pinned", way, |row| Some(row.ours_s)),
            ),
            ("cl-hl, Vec", OURS, series(case, "", |row| Some(row.ours_s))),
            (
                "best peer, Vec",
                PEER,
                series(case, "", |row| row.best_peer_s),
            ),
        ];
        (case, lines)
    });
    let points = || {
        panels
            .iter()
            .flat_map(|(_, lines)| lines)
            .flat_map(|line| &line.2)
    };
    let sizes = || points().map(|point| point.0);
    let (first, last) = sizes()
        .min()
        .zip(sizes().max())
        .context("there are no upload or download rows")?;
    let top = points().map(|point| point.1).fold(0.0, f64::max) * 1.1;

    let page = SVGBackend::new(svg, (960, 400)).into_drawing_area();
    page.fill(&WHITE)?;
    let body = page.titled(&rows[0].device, ("sans-serif", 20))?;
    for (area, (case, lines)) in body.split_evenly((1, 2)).iter().zip(&panels) {
        let mut chart = ChartBuilder::on(area)
            .caption(case, ("sans-serif", 18))
            .margin(12)
            .margin_right(28)
            .x_label_area_size(28)
            .y_label_area_size(48)
            .build_cartesian_2d(first..last, 0.0..top)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .label_style(("sans-serif", 13))
            .x_label_formatter(&|&doublings| size(1 << doublings))
            .y_label_formatter(&|rate| format!("{rate:.0}"))
            .y_desc("GB/s")
            .draw()?;
        for (name, colour, points) in lines {
            let style = colour.stroke_width(2);
            chart
                .draw_series(LineSeries::new(points.iter().copied(), style))?
                .label(*name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 14))
            .background_style(WHITE)
            .draw()?;
    }
    Ok(page.present()?)
}

/// Draws a bar for each span, in a row for each queue.
pub fn draw_timeline(spans: &[Span], device: &str, svg: &Path) -> Result<()> {
    let origin = spans.first().context("there are no spans")?.start;
    let millis = |moment: Duration| (moment - origin).as_secs_f64() * 1e3;
    let ends = spans.iter().map(|span| millis(span.start + span.duration));
    let queues = Vec::from_iter(BTreeSet::from_iter(spans.iter().map(|span| &span.queue)));

    let page = SVGBackend::new(svg, (960, 260)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(device, ("sans-serif", 18))
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(64)
        .build_cartesian_2d(
            0.0..ends.fold(0.0, f64::max) * 1.14,
            -0.5..queues.len() as f64 - 0.5,
        )?;
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style(("sans-serif", 13))
        .y_labels(queues.len())
        .y_label_formatter(&|&row| {
            queues
                .get(row as usize)
                .map_or_else(String::new, |name| name.to_string())
        })
        .x_desc("ms")
        .draw()?;
    let kind = |span: &Span| match &*span.name {
        "write" => "upload",
        "read" => "download",
        _ => "kernel",
    };
    for (name, colour) in [("upload", OURS), ("kernel", PEER), ("download", PINNED)] {
        let bars = spans.iter().filter(|span| kind(span) == name).map(|span| {
            let row = queues.partition_point(|&queue| *queue < span.queue) as f64;
            let (left, right) = (millis(span.start), millis(span.start + span.duration));
            Rectangle::new([(left, row - 0.35), (right, row + 0.35)], colour.filled())
        });
        let key = move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], colour.filled());
        chart.draw_series(bars)?.label(name).legend(key);
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::MiddleRight)
        .label_font(("sans-serif", 14))
        .draw()?;
    Ok(page.present()?)
}
