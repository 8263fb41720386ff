//! Listing and describing platforms that answer badly.

use cl_hl::{
    Device, DeviceType, Platform, Result, Version,
    cl_core::{
        call,
        cl_sys::{ext::KhrTerminateContext, *},
    },
};
use cl_tests::{
    Fixture, refused,
    scripted::{Config, DeviceConfig, Driver, Which, extension_call},
};

fn answering(answers: &[(cl_device_info, &[u8])]) -> Driver {
    let answers = answers
        .iter()
        .map(|(param, bytes)| (*param, Ok(bytes.to_vec())))
        .collect();
    let extensions = "cl_khr_device_uuid".into();
    Driver::new(Config::with_device(DeviceConfig {
        answers,
        extensions,
        ..DeviceConfig::default()
    }))
}

#[test]
fn a_good_device_is_listed_beside_empty_and_broken_platforms() -> Result<()> {
    let _empty = Driver::new(Config {
        devices: Vec::new(),
        ..Config::default()
    });
    let (unlisted, mute) = (
        Driver::new(Config::default()),
        Driver::new(Config::default()),
    );
    unlisted.fail_call(Which::Every("clGetDeviceIDs"), CL_OUT_OF_HOST_MEMORY);
    mute.fail_call(Which::Every("clGetPlatformInfo"), CL_OUT_OF_HOST_MEMORY);
    mute.fail_call(Which::Every("clGetDeviceInfo"), CL_OUT_OF_HOST_MEMORY);
    let good = Driver::new(Config::default());
    assert_eq!(Platform::all()?.len(), 4);
    assert_eq!(
        Device::all()?
            .iter()
            .map(Device::as_raw)
            .collect::<Vec<_>>(),
        [good.device(0)]
    );
    assert_eq!(Device::best()?.as_raw(), good.device(0));
    Ok(())
}

#[test]
fn every_device_is_listed_however_many_there_are() -> Result<()> {
    for count in [1, 7, 8, 9, 16, 40] {
        let driver = Driver::new(Config {
            devices: vec![DeviceConfig::default(); count],
            ..Config::default()
        });
        let listed = Vec::from_iter(Device::all()?.iter().map(Device::as_raw));
        assert_eq!(
            listed,
            Vec::from_iter((0..count).map(|it| driver.device(it)))
        );
    }
    Ok(())
}

#[test]
fn the_best_device_is_a_gpu_with_memory_of_its_own() -> Result<()> {
    let device = |kind, unified_memory| DeviceConfig {
        kind,
        unified_memory,
        ..DeviceConfig::default()
    };
    let devices = vec![
        device(CL_DEVICE_TYPE_CPU, true),
        device(CL_DEVICE_TYPE_GPU, true),
        device(CL_DEVICE_TYPE_GPU, false),
    ];
    let driver = Driver::new(Config {
        devices,
        ..Config::default()
    });
    assert_eq!(Device::best()?.as_raw(), driver.device(2));
    Ok(())
}

#[test]
fn an_odd_answer_affects_only_its_own_query() -> Result<()> {
    let kind = CL_DEVICE_TYPE_GPU | 1 << 40;
    let driver = answering(&[
        (CL_DEVICE_VENDOR, b""),
        (CL_DEVICE_UUID, &[7; 8]),
        (CL_DEVICE_TYPE, &kind.to_ne_bytes()),
        (CL_DEVICE_VERSION, b"OpenCL x.y\0"),
    ]);
    let f = Fixture::scripted(&driver)?;
    assert_eq!(
        (f.device.vendor()?, f.device.device_type()?),
        (String::new(), DeviceType::from_bits_retain(kind))
    );
    refused(f.device.uuid(), &["8", "16"]);
    refused(f.device.opencl_version(), &["x.y"]);
    assert_eq!(
        (f.device.api_version(), f.device.name()?),
        (Version::V1_2, "Scripted device".into())
    );
    Ok(())
}

#[test]
fn debug_and_reports_survive_a_driver_that_answers_nothing() -> Result<()> {
    let driver = Driver::new(Config::default());
    let f = Fixture::scripted(&driver)?;
    let event = f.queue.marker()?;
    for call in ["clGetDeviceInfo", "clGetPlatformInfo", "clGetEventInfo"] {
        driver.fail_call(Which::Every(call), CL_OUT_OF_RESOURCES);
    }
    let text = format!(
        "{:?} {:?} {:?} {event:?} {}",
        f.device.platform(),
        f.context,
        f.queue,
        f.device.report()
    );
    assert!(
        text.contains("Scripted device") && text.contains("unknown"),
        "{text}"
    );
    Ok(())
}

#[test]
fn an_extension_reaches_its_own_platform_and_no_other() -> Result<()> {
    unsafe extern "system" fn terminate(context: cl_context) -> cl_int {
        extension_call("clTerminateContextKHR", context)
            .err()
            .unwrap_or(CL_SUCCESS)
    }
    let extensions = "cl_khr_terminate_context".into();
    let with = Driver::new(Config::with_device(DeviceConfig {
        extensions,
        ..DeviceConfig::default()
    }));
    let without = Driver::new(Config::default());
    // SAFETY: the function has that signature.
    unsafe { with.extension("clTerminateContextKHR", terminate as *const _) };
    let (first, second) = (Fixture::scripted(&with)?, Fixture::scripted(&without)?);
    let table = first.device.platform().extension::<KhrTerminateContext>()?;
    // SAFETY: the context is live, and of the table's platform.
    unsafe { call::terminate_context_khr(&table, first.context.as_raw()) }?;
    assert_eq!(with.calls().last(), Some(&"clTerminateContextKHR"));
    refused(
        second
            .device
            .platform()
            .extension::<KhrTerminateContext>()
            .map(drop),
        &["cl_khr_terminate_context"],
    );
    Ok(())
}

#[test]
fn the_pci_address_comes_from_nvidias_older_queries_too() -> Result<()> {
    let answers = [(0x4008, 0x3B_u32), (0x4009, 2 << 3 | 1), (0x400A, 7)];
    for (known, domain) in [(3, 7), (2, 0)] {
        let answers = answers[..known].iter();
        let driver = Driver::new(Config::with_device(DeviceConfig {
            answers: (answers.map(|(query, it)| (*query, Ok(it.to_ne_bytes().into())))).collect(),
            extensions: "cl_nv_device_attribute_query".into(),
            ..DeviceConfig::default()
        }));
        let at = Fixture::scripted(&driver)?.device.pci_address()?;
        assert_eq!(
            [at.domain, at.bus, at.device, at.function],
            [domain, 0x3B, 2, 1]
        );
    }
    Ok(())
}

#[test]
fn pocls_version_is_that_of_its_platform_whatever_its_device_says() -> Result<()> {
    for (release, is_old) in [("3.1+debian", true), ("7.1", false), ("10.0-pre", false)] {
        let text = |text: &str| Ok(format!("{text}\0").into_bytes());
        let driver = Driver::new(Config {
            name: "Portable Computing Language".into(),
            ..Config::default()
        });
        let version = format!("OpenCL 3.0 PoCL {release}  Linux, Release");
        driver.answer(CL_PLATFORM_VERSION, text(&version));
        driver.answer(
            CL_DRIVER_VERSION,
            text(if is_old { "580.1" } else { "1.2" }),
        );
        let quirks = *Fixture::scripted(&driver)?.device.quirks();
        assert_eq!(quirks.sub_buffer_release_races, !is_old, "{release}");
    }
    Ok(())
}

#[test]
fn a_flag_that_a_test_sets_switches_its_work_around() -> cl_hl::Result<()> {
    let driver = Driver::new(Config::default());
    let mut device = cl_tests::Fixture::scripted(&driver)?.device;
    let finish = |device: &cl_hl::Device| {
        let queue = cl_hl::Queue::new(&cl_hl::Context::new(device)?)?;
        driver.take_calls();
        queue.finish().map(|()| driver.take_calls())
    };
    assert!(finish(&device)?.contains(&"clFinish"));
    // SAFETY: any driver can wait for a marker.
    unsafe { device.quirks_mut() }
        .unwrap()
        .blocking_calls_misbehave = true;
    assert!(!finish(&device)?.contains(&"clFinish"));
    Ok(())
}
