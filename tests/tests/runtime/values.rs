//! The plain values of cl-sys and cl-core: layouts, status codes, versions and decoding.

use cl_hl::cl_core::cl_sys::{self, *};
use cl_hl::cl_core::info::Decode;
use cl_hl::cl_core::types::*;
use cl_hl::cl_core::{Error, Status, Version};
use cl_tests::proptest_config;
use num_traits::FromPrimitive;
use proptest::collection::vec;
use proptest::prelude::*;

#[test]
fn vectors_are_aligned_to_their_size_and_three_lanes_take_four() {
    assert_eq!((size_of::<cl_char2>(), align_of::<cl_char2>()), (2, 2));
    assert_eq!((size_of::<cl_half8>(), align_of::<cl_half8>()), (16, 16));
    assert_eq!((size_of::<cl_float3>(), align_of::<cl_float3>()), (16, 16));
    assert_eq!(
        (size_of::<cl_ulong16>(), align_of::<cl_ulong16>()),
        (128, 128)
    );
}

#[test]
fn cast_and_shift_macros_keep_their_values_and_types() {
    assert_eq!(CL_MEM_PROTECTED_ALLOC_ARM, 1_u64 << 36);
    assert_eq!(CL_PARTITION_BY_NAMES_LIST_END_EXT, u64::MAX);
    assert_eq!(CL_IMPORT_MEMORY_WHOLE_ALLOCATION_ARM, usize::MAX);
    assert_eq!(CL_DEVICE_TYPE_ALL, 0xFFFF_FFFF_u64);
    assert_eq!(CL_CONTEXT_PLATFORM, 0x1084_isize);
    assert_eq!((CL_QUEUED, CL_LONG_MIN), (3_i32, i64::MIN));
    assert_eq!((CL_FLT_MAX, CL_DBL_MIN), (f32::MAX, f64::MIN_POSITIVE));
    assert_eq!(CL_KHR_ICD_EXTENSION_NAME, c"cl_khr_icd");
}

#[test]
fn a_table_asks_for_its_own_names_and_lacks_what_is_not_found() {
    let mut names = Vec::new();
    // SAFETY: null stands for a missing function.
    let table = unsafe {
        ext::KhrIlProgram::load(|name| {
            names.push(name.to_owned());
            std::ptr::null()
        })
    };
    assert_eq!(names, [c"clCreateProgramWithILKHR".to_owned()]);
    // SAFETY: the entry point is missing, so nothing is called.
    let created = unsafe {
        let (context, il) = (std::ptr::null_mut(), std::ptr::null());
        cl_hl::cl_core::call::create_program_with_il_khr(&table, context, il, 0)
    };
    let error = created.unwrap_err();
    assert_eq!(
        (error.call(), error.code()),
        (Some("clCreateProgramWithILKHR"), None)
    );
}

#[test]
fn status_has_extension_vendor_and_second_names() {
    for (code, status) in [
        (-72, Status::CL_MAX_SIZE_RESTRICTION_EXCEEDED),
        (-1000, Status::CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR),
        (-1001, Status::CL_PLATFORM_NOT_FOUND_KHR),
        (-1002, Status::CL_INVALID_D3D10_DEVICE_KHR),
        (-1010, Status::CL_INVALID_DX9_MEDIA_ADAPTER_KHR),
        (-1010, Status::CL_INVALID_DX9_DEVICE_INTEL),
        (-1092, Status::CL_EGL_RESOURCE_NOT_ACQUIRED_KHR),
        (-9999, Status::CL_NV_INVALID_MEM_ACCESS),
    ] {
        assert_eq!(Status::from_i32(code), Some(status));
        assert_eq!(i32::from(status), code);
    }
}

#[test]
fn a_number_out_of_range_is_no_status_even_if_its_low_bits_are() {
    assert_eq!(Status::from_i64((1 << 32) - 58), None);
    assert_eq!(Status::from_u64(u64::MAX), None);
    assert_eq!(Status::from_u32(u32::MAX), None);
    assert_eq!(Status::from_i32(i32::MIN), None);
    assert_eq!(Status::from_u64(0), Some(Status::CL_SUCCESS));
}

#[test]
fn drivers_version_strings_parse_and_malformed_ones_are_named() {
    for (text, version) in [
        ("OpenCL 3.0 CUDA 13.0.97", Version::V3_0),
        ("OpenCL 1.2 (Oclgrind 21.10)", Version::V1_2),
        ("OpenCL C 2.0 ", Version::V2_0),
        ("OpenCL 2.1", Version::V2_1),
    ] {
        assert_eq!(text.parse(), Ok(version));
    }
    for text in [
        "",
        "OpenCL",
        "OpenCL 3",
        "OpenCL x.y",
        "1.2.3.4",
        "OpenCL 99999999999.0",
    ] {
        let error = text.parse::<Version>().unwrap_err();
        assert!(error.to_string().contains(&format!("{text:?}")), "{error}");
    }
}

#[test]
fn text_loses_only_its_trailing_nuls() {
    assert_eq!(String::decode(b"").unwrap(), "");
    assert_eq!(String::decode(b"a\0b\xff \0\0").unwrap(), "a\0b\u{fffd} ");
}

#[test]
fn a_versioned_name_ends_at_its_first_nul_or_fills_its_field() {
    let mut bytes = CL_MAKE_VERSION(0, 9, 5).to_ne_bytes().to_vec();
    bytes.resize(68, b'x');
    assert_eq!(NameVersion::decode(&bytes).unwrap().name, "x".repeat(64));
    bytes[6] = 0;
    assert_eq!(NameVersion::decode(&bytes).unwrap().to_string(), "xx 0.9.5");
}

proptest! {
    #![proptest_config(proptest_config(512))]

    #[test]
    fn an_error_keeps_any_code(code in prop_oneof![-1200..1, any::<i32>()]) {
        let error = Error::from_code("clFinish", code);
        prop_assert_eq!((error.call(), error.code()), (Some("clFinish"), Some(code)));
        prop_assert_eq!(error.status(), Status::from_i32(code));
        let text = format!("{error:?}");
        prop_assert_eq!(&text, &error.to_string());
        let number = format!("({code})");
        prop_assert!(text.starts_with("clFinish") && text.ends_with(&number));
        if let Some(status) = error.status() {
            prop_assert_eq!(i32::from(status), code);
            prop_assert!(text.contains(&status.to_string()));
        }
    }

    #[test]
    fn versions_round_trip_and_order_as_packed_ones_do(a: u32, b: u32, vendor in "( \\PC*)?") {
        let (first, second) = (Version::from_packed(a), Version::from_packed(b));
        prop_assert_eq!(cl_sys::CL_MAKE_VERSION(first.major, first.minor, first.patch), a);
        prop_assert_eq!(first.cmp(&second), a.cmp(&b));
        prop_assert_eq!(format!("OpenCL {first}{vendor}").parse(), Ok(first));
    }

    #[test]
    fn any_text_is_a_version_or_an_error(text in "(OpenCL )?(C )?[0-9. é-]{0,12}") {
        match text.parse::<Version>() {
            Ok(version) => prop_assert_eq!(version.to_string().parse(), Ok(version)),
            Err(error) => prop_assert_eq!(error.code(), None),
        }
    }

    #[test]
    fn an_answer_decodes_only_at_its_exact_size(bytes in vec(any::<u8>(), 0..140)) {
        let size = bytes.len();
        prop_assert_eq!(bool::decode(&bytes).is_some(), size == 4);
        prop_assert_eq!(MemFlags::decode(&bytes).is_some(), size == 8 || size == 4);
        prop_assert_eq!(ImageFormat::decode(&bytes).is_some(), size == 8);
        prop_assert_eq!(<[u8; 16]>::decode(&bytes).is_some(), size == 16);
        prop_assert_eq!(cl_mem::decode(&bytes).is_some(), size == size_of::<cl_mem>());
        prop_assert_eq!(Vec::<NameVersion>::decode(&bytes).is_some(), size % 68 == 0);
        let words = Vec::<u32>::decode(&bytes);
        let again = words.map(|words| words.iter().flat_map(|word| word.to_ne_bytes()).collect());
        prop_assert_eq!(again, (size % 4 == 0).then_some(bytes));
    }

    #[test]
    fn unknown_bits_and_values_are_kept(bits: u64, value in 0x1000_u32..0x1300, code: i32) {
        prop_assert_eq!(DeviceType::decode(&bits.to_ne_bytes()).unwrap().bits(), bits);
        prop_assert_eq!(u32::from(ChannelOrder::from(value)), value);
        prop_assert_eq!(u32::from(CommandType::from(value)), value);
        prop_assert_eq!(i32::from(ExecutionStatus::from(code)), code);
    }
}
