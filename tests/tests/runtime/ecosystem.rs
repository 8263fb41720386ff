//! The optional integrations with other crates.

use std::{
    io,
    sync::{Arc, Mutex},
};

use cl_hl::{Buffer, DeviceReport, Program, Result, vector::Half4};
use cl_tests::{refused, setup};
use half::f16;
use ndarray::{Array, s};
use num_complex::{Complex32, Complex64};

const SOURCE: &str = "
kernel void halve(global half* x) {
    vstore_half(vload_half(get_global_id(0), x) / 2, get_global_id(0), x);
}
kernel void turn(global float2* z, float2 w) {
    z[0] = (float2)(z[0].x * w.x - z[0].y * w.y, z[0].x * w.y + z[0].y * w.x);
}";

#[test]
fn halves_and_complex_numbers_are_built_in_types() -> Result<()> {
    let f = setup();
    let program = Program::build(&f.context, SOURCE)?;
    let (mut halve, mut turn) = (program.kernel("halve")?, program.kernel("turn")?);
    let mut halves =
        Buffer::from_slice(&f.queue, &[Half4::from([f16::from_f32(3.0); 4])])?.cast::<f16>()?;
    let mut z = Buffer::from_slice(&f.queue, &[Complex32::new(1.0, 2.0)])?;
    // SAFETY: each work-item touches its own element.
    unsafe {
        halve.launch(&f.queue, 4, (&mut halves,))?;
        turn.launch(&f.queue, 1, (&mut z, Complex32::i()))?;
        refused(
            turn.launch(&f.queue, 1, (&mut halves, Complex32::i())),
            &["float2*", "`half`"],
        );
        refused(
            turn.launch(&f.queue, 1, (&mut z, Complex64::i())),
            &["float2", "`double2`"],
        );
    }
    assert_eq!(f.queue.read_to_vec(&halves)?, [f16::from_f32(1.5); 4]);
    assert_eq!(f.queue.read_to_vec(&z)?, [Complex32::new(-2.0, 1.0)]);
    Ok(())
}

#[test]
fn arrays_of_any_layout_travel_in_row_major_order() -> Result<()> {
    let f = setup();
    let array = Array::from_iter(0..24)
        .into_shape_with_order((4, 6))
        .unwrap();
    let mut buffer = Buffer::from_array(&f.queue, &array)?;
    assert_eq!(f.queue.read_to_array(&buffer, (4, 6))?, array);
    for view in [array.t(), array.slice(s![..;-1, ..])] {
        f.queue.write_array(&mut buffer, &view)?;
        assert_eq!(f.queue.read_to_array(&buffer, view.dim())?, view);
    }
    refused(
        f.queue.write_array(&mut buffer, &array.row(0)),
        &["6", "24"],
    );
    refused(f.queue.read_to_array(&buffer, (5, 5)), &["24", "[5, 5]"]);
    Ok(())
}

#[test]
fn a_device_report_round_trips_through_serde() -> Result<()> {
    let f = setup();
    let report = f.device.report();
    assert_eq!(
        (&report.name, report.compute_units),
        (&f.device.name()?, Some(f.device.max_compute_units()?))
    );
    let json = serde_json::to_string(&report).unwrap();
    assert_eq!(serde_json::from_str::<DeviceReport>(&json).unwrap(), report);
    Ok(())
}

#[test]
fn allocations_and_commands_are_traced() -> Result<()> {
    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<u8>>>);
    impl io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let (f, log) = (setup(), Log::default());
    let writer = log.clone();
    // Process-wide, since a call site that another test meets first is cached as unwanted.
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_writer(move || writer.clone())
        .init();
    Buffer::<u8>::zeroed(&f.queue, 12345)?;
    let text = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    assert!(
        text.contains("allocate bytes=12345") && text.contains("enqueue command=\"fill\""),
        "{text}"
    );
    f.queue.finish()
}

#[test]
fn a_subscriber_that_panics_does_not_keep_a_user_event_from_failing() -> Result<()> {
    let f = setup();
    let start = cl_hl::UserEvent::new(&f.context)?;
    f.queue.wait_for(&[start.event()])?;
    let subscriber = tracing_subscriber::fmt().with_writer(|| -> Vec<u8> { panic!("no log") });
    tracing::subscriber::with_default(subscriber.finish(), || start.fail(-42))?;
    refused(f.queue.finish(), &["-42"]);
    Ok(())
}
