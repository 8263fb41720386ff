//! Recording queues, the summary and the Chrome trace.

use cl_hl::{Buffer, Program, Queue, Result, Timeline};
use cl_tests::{refused, setup};
use serde_json::Value;

#[test]
fn each_command_is_recorded_under_its_name_and_queue() -> Result<()> {
    let f = setup();
    let timeline = Timeline::new();
    let recording = |name| Queue::builder(&f.context).record(&timeline, name).build();
    let (compute, download) = (recording("compute")?, recording("download")?);
    let mut bump = Program::build(&f.context, "kernel void bump(global int* x) { x[0]++; }")?
        .kernel("bump")?;
    let mut buffer = Buffer::from_slice(&f.queue, &[0])?;
    for _ in 0..200 {
        // SAFETY: one work-item touches one element.
        unsafe { bump.launch(&compute, 1, (&mut buffer,))? };
    }
    compute.marker()?;
    assert_eq!(download.read_to_vec(&buffer)?, [200]);

    let spans = timeline.spans()?;
    let names: Vec<_> = spans
        .iter()
        .map(|span| (&*span.name, &*span.queue))
        .collect();
    assert_eq!(
        names,
        [vec![("bump", "compute"); 200], vec![("read", "download")]].concat()
    );
    let summary = timeline.summary()?;
    let total = summary
        .totals
        .iter()
        .find(|total| &*total.name == "bump")
        .unwrap();
    assert_eq!(
        (total.count, total.time),
        (200, spans[..200].iter().map(|span| span.duration).sum())
    );
    assert!(
        summary
            .to_string()
            .lines()
            .any(|line| line.starts_with("bump") && line.contains(" 200 "))
    );
    Ok(())
}

#[test]
fn a_full_timeline_keeps_the_newest_spans_and_counts_them_all() -> Result<()> {
    let f = setup();
    let timeline = Timeline::with_capacity(10);
    let queue = Queue::builder(&f.context)
        .record(&timeline, "main")
        .build()?;
    let mut buffer = Buffer::<u8>::zeroed(&queue, 4)?;
    (1..500).try_for_each(|_| queue.fill(&mut buffer, 1))?;
    queue.read_to_vec(&buffer)?;
    let (spans, summary) = (timeline.spans()?, timeline.summary()?);
    assert_eq!((spans.len(), &*spans[9].name), (10, "read"));
    assert_eq!(
        (
            summary.totals.iter().map(|total| total.count).sum::<u64>(),
            summary.missed
        ),
        (501, 0)
    );
    drop(timeline);
    queue.fill(&mut buffer, 2)?;
    queue.finish()
}

#[test]
fn the_trace_is_json_whatever_the_queue_is_called() -> Result<()> {
    let f = setup();
    let (timeline, name) = (Timeline::new(), "a \"queue\"}\\\n\0\u{1f} é 🦀");
    let queue = Queue::builder(&f.context).record(&timeline, name).build()?;
    Buffer::<u8>::zeroed(&queue, 1 << 16)?;
    let folder = tempfile::tempdir().unwrap();
    refused(
        timeline.save_chrome_trace(folder.path().join("no/trace.json")),
        &["trace.json"],
    );
    let path = folder.path().join("trace.json");
    timeline.save_chrome_trace(&path)?;

    let trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let [track, fill] = &trace["traceEvents"].as_array().unwrap()[..] else {
        panic!("{trace}")
    };
    assert_eq!(
        (&track["args"]["name"], &fill["name"], &fill["tid"]),
        (&name.into(), &"fill".into(), &track["tid"])
    );
    let nanoseconds = (fill["dur"].as_f64().unwrap() * 1000.0).round() as u128;
    assert_eq!(nanoseconds, timeline.spans()?[0].duration.as_nanos());
    Ok(())
}
