//! A library with only the symbols of OpenCL 1.2, as on macOS.

use cl_hl::{Buffer, Context, Device, Queue, cl_core};
use cl_tests::scripted::{Config, DeviceConfig, Driver, install_1_2};

#[test]
fn queues_and_buffers_work_with_only_the_symbols_of_1_2() -> cl_hl::Result<()> {
    install_1_2();
    let driver = Driver::new(Config::with_device(DeviceConfig {
        version: (1, 2),
        ..DeviceConfig::default()
    }));
    assert!(
        cl_core::table()?
            .clCreateCommandQueueWithProperties
            .is_none()
    );
    {
        let queue = Queue::new(&Context::new(&Device::all()?[0])?)?;
        assert_eq!(
            queue.read_to_vec(&Buffer::from_slice(&queue, &[1, 2, 3])?)?,
            [1, 2, 3]
        );
    }
    driver.assert_clean();
    Ok(())
}
