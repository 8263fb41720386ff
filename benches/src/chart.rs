//! The chart of bandwidth against size.

use std::path::Path;

use anyhow::{Context, Result};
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
