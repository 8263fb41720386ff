//! Platforms and devices on a real runtime, and on a machine without one.

use std::collections::HashSet;
use std::thread;

use cl_hl::cl_core::cl_sys::{self, ext};
use cl_hl::cl_core::types::{AffinityDomain, DeviceType};
use cl_hl::cl_core::{Version, info};
use cl_hl::{Device, Error, ErrorKind, Partition, Platform};
use cl_tests::{Feature, child, offers};

#[track_caller]
fn assert_says(error: &Error, part: &str) {
    assert!(format!("{error:?}").contains(part), "{error}");
}

#[test]
fn with_no_library_the_error_lists_the_name_tried() {
    child::run(&[("CL_LIBRARY_PATH", "no such folder/OpenCL")], || {
        assert_says(&Platform::all().unwrap_err(), "no such folder/OpenCL");
        assert_says(&Device::best().unwrap_err(), "no such folder/OpenCL");
    });
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_library_that_is_not_opencl_is_refused() {
    child::run(&[("CL_LIBRARY_PATH", "libm.so.6")], || {
        assert_says(
            &Device::all().unwrap_err(),
            "does not export clGetPlatformIDs",
        );
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_loader_with_no_driver_lists_nothing_and_best_says_what_to_install() {
    let vendors = concat!(env!("CARGO_TARGET_TMPDIR"), "/no-vendors");
    std::fs::create_dir_all(vendors).unwrap();
    child::run(
        &[("OCL_ICD_VENDORS", vendors), ("OCL_ICD_FILENAMES", "")],
        || {
            assert_eq!(Platform::all().unwrap(), []);
            assert_eq!(Device::all().unwrap(), []);
            let error = Device::best().unwrap_err();
            assert!(matches!(error.kind(), ErrorKind::NoDevice(_)));
            assert_says(&error, "install");
        },
    );
}

#[test]
fn threads_that_race_to_the_first_listing_see_the_same_devices() {
    child::run(&[], || {
        let threads: Vec<_> = (0..8).map(|_| thread::spawn(Device::all)).collect();
        let lists: HashSet<_> = threads
            .into_iter()
            .map(|t| t.join().unwrap().unwrap())
            .collect();
        assert_eq!(lists.len(), 1, "{lists:?}");
        assert!(!lists.contains(&Vec::new()));
    });
}

#[test]
fn the_variable_chooses_a_device() {
    // A child may see fewer platforms: some loaders cut their own variable short as they read it.
    child::run(&[("CL_HL_DEVICE", "0")], || {
        assert_eq!(Device::best().unwrap(), Device::all().unwrap()[0]);
    });
}

#[test]
fn a_variable_that_matches_nothing_is_an_error_that_lists_the_devices() {
    child::run(&[("CL_HL_DEVICE", "Abacus")], || {
        let error = Device::best().unwrap_err();
        assert_says(&error, "CL_HL_DEVICE=\"Abacus\"");
        assert_says(&error, &Device::all().unwrap()[0].name().unwrap());
    });
}

#[test]
fn a_device_is_selected_by_index_kind_or_name_in_any_case() {
    let devices = Device::all().unwrap();
    for (index, device) in devices.iter().enumerate() {
        assert_eq!(&Device::select(&index.to_string()).unwrap(), device);
        let name = device.name().unwrap();
        let chosen = Device::select(&name[1..].to_uppercase()).unwrap();
        assert!(chosen.name().unwrap().contains(&name[1..]));
        let platform = device.platform().name().unwrap();
        let chosen = Device::select(&platform.to_lowercase()).unwrap();
        assert_eq!(chosen.platform().name().unwrap(), platform);
    }
    assert!(Device::select(&devices.len().to_string()).is_err());
    for (word, kind) in [("CPU", DeviceType::CPU), ("Gpu", DeviceType::GPU)] {
        let is_kind = |device: &Device| device.device_type().unwrap().contains(kind);
        let chosen = Device::select(word).ok();
        assert_eq!(
            chosen.as_ref().map(is_kind),
            devices.iter().any(is_kind).then_some(true)
        );
    }
}

/// Calls each row's method, and gives how many were answered.
macro_rules! ask_all {
    (
        $object:ident;
        values { $(#[$doc:meta] $constant:ident $method:ident: $ty:ty, $needs:tt;)* }
        handles $handles:tt
    ) => {
        [$(answered(
            stringify!($constant),
            $object.$method().err(),
            || $object.get_data(cl_sys::$constant),
        )),*].into_iter().filter(|&answered| answered).count()
    };
}

/// A query may be unsupported or refused, but never fail because its type has the wrong size.
fn answered(name: &str, error: Option<Error>, raw: impl Fn() -> cl_hl::Result<Vec<u8>>) -> bool {
    let Some(error) = error else { return true };
    if !matches!(
        error.kind(),
        ErrorKind::Version { .. } | ErrorKind::Unsupported { .. }
    ) {
        assert!(raw().is_err(), "{error}, but as bytes {:?}", raw());
        assert_says(&error, name);
    }
    false
}

#[test]
fn every_query_is_answered_at_its_size_or_refused() {
    for platform in Platform::all().unwrap() {
        assert!(info::rows::platform!(ask_all, platform;) >= 5);
    }
    for device in Device::all().unwrap() {
        let answered = info::rows::device!(ask_all, device;);
        assert!(
            answered >= 60,
            "{device:?} answered only {answered} queries"
        );
        let spirv =
            device.api_version() >= Version::V3_1 || device.has_extension("cl_khr_spirv_queries");
        assert_eq!(device.spirv_extensions().is_ok(), spirv);
        if let Ok(sets) = device.spirv_extended_instruction_sets() {
            assert!(sets.iter().any(|set| set == "OpenCL.std"), "{sets:?}");
        }
    }
}

#[test]
fn a_query_that_the_device_lacks_names_what_it_needs() {
    let device = Device::best().unwrap();
    for (extension, answer) in [
        ("cl_nv_device_attribute_query", device.warp_size_nv()),
        (
            "cl_amd_device_attribute_query",
            device.wavefront_width_amd(),
        ),
    ] {
        match answer {
            Ok(width) => assert!(width > 0 && device.has_extension(extension)),
            Err(error) => assert_says(&error, extension),
        }
    }
    match device.pipe_support() {
        Ok(pipes) => assert_eq!(device.supports_pipes(), pipes),
        Err(error) => assert_says(&error, "CL_DEVICE_PIPE_SUPPORT needs OpenCL 3.0"),
    }
    assert_says(&device.get_data(0x7777).unwrap_err(), "0x7777");
}

#[test]
fn cached_facts_agree_with_the_driver() {
    for device in Device::all().unwrap() {
        let platform = device.platform();
        assert!(platform.devices().unwrap().contains(&device));
        let versions = [device.opencl_version(), platform.opencl_version()].map(Result::unwrap);
        assert_eq!(device.api_version(), versions[0].min(versions[1]));
        assert!(device.newest_c_version().unwrap() >= Version::V1_1);
        assert_eq!(device.svm(), device.svm_capabilities().unwrap_or_default());
        assert!(format!("{device:?}").contains(&device.name().unwrap()));

        for name in device.extensions().unwrap().split_whitespace() {
            assert!(device.has_extension(name), "{name}");
        }
        assert!(!device.has_extension("cl_khr") && !device.has_extension(""));
        for listed in device.extensions_with_version().unwrap_or_default() {
            assert_eq!(device.extension_version(&listed.name), Some(listed.version));
        }
    }
}

#[test]
fn a_raw_root_device_is_the_same_device() {
    let device = Device::best().unwrap();
    let raw = device.clone().into_raw();
    // SAFETY: a root device lives for ever.
    let copies = unsafe { [Device::from_raw(raw), Device::from_raw_retained(raw)] };
    for copy in copies.map(Result::unwrap) {
        assert_eq!((&copy, copy.platform()), (&device, device.platform()));
        assert_eq!(copy.parent_device(), None);
    }
}

#[test]
fn an_extension_table_loads_only_where_it_is_listed() {
    let device = Device::best().unwrap();
    let table = device
        .platform()
        .extension::<ext::IntelUnifiedSharedMemory>();
    if offers(
        Feature::Usm,
        device.has_extension("cl_intel_unified_shared_memory"),
    ) {
        assert!(table.unwrap().clHostMemAllocINTEL.is_some());
    }
    let error = device
        .platform()
        .extension::<ext::ImgUseGrallocPtr>()
        .unwrap_err();
    assert_says(&error, "cl_img_use_gralloc_ptr");
}

#[test]
fn timers_advance_or_are_refused() {
    let device = Device::best().unwrap();
    if device.platform().host_timer_resolution().unwrap_or(0) == 0 {
        assert_says(&device.host_timer().unwrap_err(), "timers");
        assert_says(&device.device_and_host_timer().unwrap_err(), "timers");
    } else {
        let before = device.host_timer().unwrap();
        let (on_device, on_host) = device.device_and_host_timer().unwrap();
        assert!(on_device > 0 && (before..=device.host_timer().unwrap()).contains(&on_host));
    }
}

fn splittable() -> Option<Device> {
    let device = Device::best().unwrap();
    let outcome = device.partition(Partition::ByCounts(&[1]));
    if let Err(error) = &outcome {
        assert!(
            matches!(error.kind(), ErrorKind::Unsupported { .. }),
            "{error}"
        );
    }
    offers(Feature::SubDevices, outcome.is_ok()).then_some(device)
}

#[test]
fn a_device_splits_into_parts_that_know_their_parent() {
    let Some(device) = splittable() else { return };
    let parts = device.partition(Partition::Equally(1)).unwrap();
    let distinct: HashSet<_> = parts.iter().collect();
    assert_eq!(distinct.len(), device.max_compute_units().unwrap() as usize);
    for part in &parts {
        assert_eq!(part.max_compute_units().unwrap(), 1);
        assert_eq!(
            (part.parent_device(), part.platform()),
            (Some(&device), device.platform())
        );
    }
}

#[test]
fn a_sub_devices_references_balance() {
    let Some(device) = splittable() else { return };
    let part = device
        .partition(Partition::ByCounts(&[1]))
        .unwrap()
        .remove(0);
    let count = || part.reference_count().unwrap();
    let (start, clone) = (count(), part.clone());
    assert_eq!(count(), start);
    let raw = clone.into_raw();
    // SAFETY: `into_raw` handed over the one reference that `from_raw` adopts.
    let copies = unsafe { [Device::from_raw_retained(raw), Device::from_raw(raw)] };
    let copies = copies.map(Result::unwrap);
    assert_eq!(count(), start + 2);
    assert_eq!(copies[1].parent_device(), Some(&device));
    drop(copies);
    assert_eq!(count(), start);
}

#[test]
fn a_split_that_cannot_be_made_names_the_values() {
    let Some(device) = splittable() else { return };
    for (how, part) in [
        (Partition::Equally(0), "[0]"),
        (Partition::ByCounts(&[]), "[]"),
        (Partition::ByCounts(&[1, 0, 1]), "[1, 0, 1]"),
        (Partition::ByCounts(&[u32::MAX, 2]), "4294967297"),
        (Partition::ByAffinity(AffinityDomain::all()), "NUMA"),
    ] {
        assert_says(&device.partition(how).unwrap_err(), part);
    }
}
