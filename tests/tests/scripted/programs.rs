//! Programs and their cache, on drivers that fail, differ or answer oddly.

use std::env;

use cl_hl::{
    Buffer, CacheUse, Context, Device, Linkable, Program, ProgramBuilder, Result,
    cl_core::cl_sys::{
        CL_COMPILER_NOT_AVAILABLE, CL_DEVICE_BUILT_IN_KERNELS, CL_DRIVER_VERSION,
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE, CL_KERNEL_ARG_NAME, CL_PROGRAM_BUILD_LOG,
    },
};
use cl_tests::{
    Fixture, proptest_config, refused,
    scripted::{Config, DeviceConfig, Driver, sweep},
};
use proptest::test_runner::TestRunner;

const SOURCE: &str = "kernel void set(global int* out, int value) {}";

fn context(driver: &Driver, indices: &[usize]) -> Result<Context> {
    // SAFETY: the driver's devices live as long as it does.
    let device = |&index: &usize| unsafe { Device::from_raw_retained(driver.device(index)) };
    Context::builder(&indices.iter().map(device).collect::<Result<Vec<_>>>()?).build()
}

fn named(name: &str) -> DeviceConfig {
    DeviceConfig {
        name: name.into(),
        ..DeviceConfig::default()
    }
}

/// The scripted driver's SPIR-V is source behind the magic number.
fn module() -> Vec<u8> {
    [
        &0x0723_0203_u32.to_ne_bytes(),
        format!("{SOURCE:64}").as_bytes(),
    ]
    .concat()
}

#[test]
fn a_log_loses_no_text() {
    let driver = Driver::new(Config::default());
    let context = context(&driver, &[0]).unwrap();
    driver.answer(CL_PROGRAM_BUILD_LOG, Ok(b"first\0caf\xE9 second\0".into()));
    let logs = Program::build(&context, SOURCE).unwrap().logs().unwrap();
    assert_eq!(logs[0].1, "first\ncaf\u{FFFD} second");
    refused(Program::build(&context, "#error no"), &["first", "second"]);
}

#[test]
fn a_log_that_ignores_line_marks_is_renumbered() {
    let driver = Driver::new(Config::default());
    let context = context(&driver, &[0]).unwrap();
    let builder = Program::builder("")
        .define("A", 1)
        .named_source("é.cl", "\nsuspect");
    let program = builder.build(&context).unwrap();
    let line = program.source().unwrap().lines().count();
    driver.answer(
        CL_PROGRAM_BUILD_LOG,
        Ok(format!("<kernel>:{line}:1: warning").into()),
    );
    assert_eq!(program.logs().unwrap()[0].1, "é.cl:2:1: warning");
}

#[test]
fn logs_and_saved_binaries_follow_their_devices() {
    let devices = vec![named("left"), named("right"), named("other")];
    let driver = Driver::new(Config {
        devices,
        ..Config::default()
    });
    let both = context(&driver, &[0, 1]).unwrap();
    refused(
        Program::build(&both, "#error no"),
        &["on \"left\"", "on \"right\""],
    );
    let saved = Program::build(&both, SOURCE).unwrap().save().unwrap();
    // SAFETY: the bytes are from `save`.
    let load = |indices| unsafe { Program::load(&context(&driver, indices)?, &saved) };
    assert_eq!(
        load(&[1, 0]).unwrap().binaries().unwrap()[0]
            .0
            .name()
            .unwrap(),
        "right"
    );
    assert_eq!(load(&[1]).unwrap().kernel_names().unwrap(), "set");
    refused(load(&[2]), &["left", "right", "not for \"other"]);
}

#[test]
fn another_driver_or_device_has_its_own_entry() {
    let folder = tempfile::tempdir().unwrap();
    let builder = Program::builder(SOURCE).cache_in(folder.path().join("cache"));
    let build = |device| {
        let driver = Driver::new(Config::with_device(device));
        let program = builder.build(&context(&driver, &[0]).unwrap()).unwrap();
        let from_source = driver.calls().contains(&"clCreateProgramWithSource");
        assert_eq!(from_source, *program.cache_use() != CacheUse::Hit);
        program.cache_use().clone()
    };
    let devices = [
        named("one"),
        named("two"),
        DeviceConfig {
            answers: vec![(CL_DRIVER_VERSION, Ok(b"newer\0".into()))],
            ..named("one")
        },
        DeviceConfig {
            extensions: "cl_khr_fp16".into(),
            ..named("one")
        },
    ];
    assert_eq!(devices.clone().map(build), [const { CacheUse::Miss }; 4]);
    assert_eq!(devices.map(build), [const { CacheUse::Hit }; 4]);
}

#[test]
fn a_variable_that_drivers_read_is_part_of_the_key() {
    if let (Ok(folder), Ok(expected)) = (env::var("CL_TEST_CACHE"), env::var("CL_TEST_CACHE_USE")) {
        let driver = Driver::new(Config::default());
        let builder = Program::builder(SOURCE).cache_in(folder);
        let program = builder.build(&context(&driver, &[0]).unwrap()).unwrap();
        return assert!(program.cache_use().to_string().starts_with(&expected));
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, value, expected) in [
        ("UNRELATED", "1", "miss"),
        ("UNRELATED", "2", "hit"),
        ("POCL_EXTRA_BUILD_FLAGS", "-DEXTRA", "miss"),
        ("POCL_EXTRA_BUILD_FLAGS", "-DEXTRA", "hit"),
        ("POCL_EXTRA_BUILD_FLAGS", "-I/", "bypassed"),
    ] {
        let mut child = cl_tests::child::command();
        child.env("CL_TEST_CACHE", folder.path().join("cache"));
        let output = child
            .envs([(name, value), ("CL_TEST_CACHE_USE", expected)])
            .output()
            .unwrap();
        assert!(output.status.success(), "{name}={value}: {output:?}");
    }
}

#[test]
fn a_hit_has_the_parameters_that_the_driver_has_lost() {
    let (driver, folder) = (Driver::new(Config::default()), tempfile::tempdir().unwrap());
    let context = context(&driver, &[0]).unwrap();
    let builder = Program::builder(SOURCE).cache_in(folder.path().join("cache"));
    let set = || builder.build(&context).unwrap().kernel("set").unwrap();
    let first = set();
    driver.answer(CL_KERNEL_ARG_NAME, Err(CL_KERNEL_ARG_INFO_NOT_AVAILABLE));
    assert_eq!(set().parameters().unwrap(), first.parameters().unwrap());
}

#[test]
fn no_define_reaches_the_source() {
    let driver = Driver::new(Config::default());
    let context = context(&driver, &[0]).unwrap();
    let values = r#"[a "'/*\\\n\r?]{0,8}"#;
    let outcome = TestRunner::new(proptest_config(1000)).run(&values, |value| {
        let builder = Program::builder("").define("X", &value);
        match builder.build(&context) {
            Ok(program) => {
                let source = program.source().unwrap();
                let (line, rest) = source.split_once(['\n', '\r']).unwrap();
                assert!(rest.trim_start().starts_with("#line 1"), "{source:?}");
                assert!(!line.trim_end().ends_with('\\'), "{source:?}");
                assert!(
                    line.contains(['"', '\'']) || !line.contains("/*"),
                    "{source:?}"
                );
            }
            failed => drop(refused(failed, &["`X`"])),
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn headers_that_multiply_are_left_to_the_driver() {
    let driver = Driver::new(Config::default());
    let builder = (0..40).fold(Program::builder("#include \"0\""), |builder, level| {
        let next = format!("#include \"{}\"\n", level + 1);
        builder.header(&level.to_string(), &format!("#pragma once\n{next}{next}"))
    });
    builder.build(&context(&driver, &[0]).unwrap()).unwrap();
    assert!(driver.calls().contains(&"clCompileProgram"));
}

#[test]
fn an_old_device_is_not_asked_for_what_it_lacks() {
    let old = |version| {
        Driver::new(Config::with_device(DeviceConfig {
            version,
            ..named("old")
        }))
    };
    let (driver, module) = (old((2, 1)), module());
    // SAFETY: the module is what this driver takes.
    let built = unsafe {
        Program::spirv(&module)
            .constant(0, true)
            .build(&context(&driver, &[0]).unwrap())
    };
    refused(built, &["specialisation constant", "2.2", "2.1"]);
    assert!(!driver.calls().contains(&"clCreateProgramWithIL"));
}

#[test]
fn opencl_3_1_suggests_a_local_size_without_the_extension() {
    let driver = Driver::new(Config::with_device(DeviceConfig {
        version: (3, 1),
        ..named("new")
    }));
    let on = Fixture::scripted(&driver).unwrap();
    let mut set = Program::build(&on.context, SOURCE)
        .unwrap()
        .kernel("set")
        .unwrap();
    let mut out = Buffer::<i32>::zeroed(&on.queue, 1).unwrap();
    let [size] = set
        .suggested_local_size(&on.queue, 96, (&mut out, 1))
        .unwrap();
    assert_eq!(96 % size, 0);
    assert_eq!(
        driver.calls().last(),
        Some(&"clGetKernelSuggestedLocalWorkSize")
    );
}

#[test]
fn built_in_kernels_survive_each_fault() {
    let answers = vec![(CL_DEVICE_BUILT_IN_KERNELS, Ok(b"blur;scale;turn\0".into()))];
    let config = Config::with_device(DeviceConfig {
        answers,
        ..named("camera")
    });
    sweep("built-in kernels", config, |driver| -> Result<()> {
        let on = Fixture::scripted(driver)?;
        let mut kernels =
            Program::from_built_in_kernels(&on.context, &["turn", "blur"])?.kernels()?;
        assert_eq!(
            kernels.iter().map(|it| it.name()).collect::<Vec<_>>(),
            ["blur", "turn"]
        );
        // SAFETY: the kernel touches no memory.
        unsafe { kernels[0].launch(&on.queue, 1, ()) }
    });
}

#[test]
fn linking_and_reloading_survive_each_fault() {
    sweep(
        "link and reload",
        Config::default(),
        |driver| -> Result<()> {
            let context = context(driver, &[0])?;
            let computed = Program::builder("#include NAME").header("a.h", "int a();");
            let library = Linkable::library(&context, &[&computed.compile(&context)?], "")?;
            // SAFETY: the module is what this driver takes.
            let main = unsafe { Program::spirv(&module()).constant(0, 1u8).compile(&context) }?;
            let saved = Program::link(&context, &[&main, &library], "")?.save()?;
            // SAFETY: the bytes are from `save`.
            let set = unsafe { Program::load(&context, &saved) }?.kernel("set")?;
            assert_eq!(set.parameters().map(<[_]>::len), Some(2));
            Ok(())
        },
    );
}

#[test]
fn the_cache_survives_each_fault() {
    sweep("program cache", Config::default(), |driver| -> Result<()> {
        let (context, folder) = (context(driver, &[0])?, tempfile::tempdir().unwrap());
        let builder = Program::builder(SOURCE).cache_in(folder.path().join("cache"));
        for _ in 0..2 {
            let start = driver.calls().len();
            let program = builder.build(&context).inspect_err(|error| {
                // Only the build from source itself may fail it.
                let calls = &driver.calls()[start..];
                assert!(calls.contains(&"clCreateProgramWithSource"), "{error}");
                assert!(!calls.contains(&"clGetProgramInfo"), "{error}");
            })?;
            assert_eq!(program.kernel("set")?.parameters().map(<[_]>::len), Some(2));
        }
        Ok(())
    });
}

const ALIASED: &str = "typedef int item; kernel void set(global item* out, item value) {}
    typedef float real; kernel void scale(real by) {}";

#[test]
fn types_cost_one_pass_of_the_compiler_and_none_if_built_in_or_cached() {
    let (driver, folder) = (Driver::new(Config::default()), tempfile::tempdir().unwrap());
    let context = context(&driver, &[0]).unwrap();
    let passes = |builder: &ProgramBuilder| {
        driver.take_calls();
        let program = builder.build(&context).unwrap();
        (0..2).for_each(|_| drop(program.kernels().unwrap()));
        let calls = driver.calls().into_iter();
        calls
            .filter(|it| *it == "clCreateProgramWithSource")
            .count()
    };
    assert_eq!(passes(&Program::builder(SOURCE)), 1);
    assert_eq!(passes(&Program::builder(ALIASED)), 2);
    let cached = Program::builder(ALIASED).cache_in(folder.path().join("cache"));
    assert_eq!([passes(&cached), passes(&cached)], [2, 0]);
}

#[test]
fn a_compiler_that_will_not_answer_leaves_the_other_checks() {
    for fails in [false, true] {
        let driver = Driver::new(Config::default());
        let on = Fixture::scripted(&driver).unwrap();
        let program = Program::build(&on.context, ALIASED).unwrap();
        if fails {
            driver.fail_call("clBuildProgram", CL_COMPILER_NOT_AVAILABLE);
        }
        let mut set = program.kernel("set").unwrap();
        let mut out = Buffer::<i32>::zeroed(&on.queue, 1).unwrap();
        // SAFETY: the kernel touches no memory.
        unsafe {
            set.launch(&on.queue, 1, (&mut out, 1)).unwrap();
            refused(set.launch(&on.queue, 1, (1, 1)), &["`out`", "global item*"]);
        }
    }
}

/// Release 0.1.0 saved the file, on this driver.
#[test]
fn a_program_saved_in_format_1_loads_whole() {
    let driver = Driver::new(Config::with_device(named("saved")));
    let on = Fixture::scripted(&driver).unwrap();
    // The parameters must come from the file.
    driver.answer(CL_KERNEL_ARG_NAME, Err(CL_KERNEL_ARG_INFO_NOT_AVAILABLE));
    let old = include_bytes!("../../fixtures/saved_in_format_1.clhl");
    // SAFETY: the bytes are from `save`, but for a version that is refused.
    let load = |bytes: &[u8]| unsafe { Program::load(&on.context, bytes) };
    let mut new = load(old).unwrap().save().unwrap();
    assert_eq!([old[8], new[8]], [1, 2]);
    for program in [load(old).unwrap(), load(&new).unwrap()] {
        assert!(program.logs().unwrap()[0].1.contains("mind the gap"));
        let [other, store] = &mut program.kernels().unwrap()[..] else {
            panic!("two kernels were saved")
        };
        let types = other.parameters().unwrap().iter().map(|it| it.to_string());
        assert_eq!(Vec::from_iter(types), ["constant float4*", "local uint*"]);
        let mut out = Buffer::<i32>::zeroed(&on.queue, 1).unwrap();
        // SAFETY: the kernel writes the one element.
        unsafe {
            store.launch(&on.queue, 1, (&mut out, 1, 2f32)).unwrap();
            refused(
                store.launch(&on.queue, 1, (&mut out, 1f32, 2f32)),
                &["`value`", "f32"],
            );
        }
    }
    new[8] = 3;
    refused(load(&new), &["format 3", "1 to 2"]);
}
