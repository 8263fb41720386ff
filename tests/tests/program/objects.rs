//! Linking, binaries, SPIR-V, built-in kernels and kernel queries, on a real runtime.

use cl_hl::{
    BinaryType, Buffer, BuildInfo, BuildStatus, CacheUse, Context, Kernel, Linkable, Local,
    Partition, Program, ProgramBuilder, Queue, SpirvBuilder, SubGroupInfo, Version, WorkGroupInfo,
};
use cl_tests::{Feature, Runtime, child, offers, refused, runtime, setup};

const SOURCE: &str = "#warning mind the gap
    kernel void set(global int* out, int value) { *out = value; }
    kernel __attribute__((reqd_work_group_size(4, 2, 1)))
    void tile(global int* out, local int* scratch) { *scratch = 1; }";

/// Runs a kernel of the form `(global int* out, int value)` once.
fn run(queue: &Queue, kernel: &mut Kernel, value: i32) -> i32 {
    let mut out = Buffer::<i32>::zeroed(queue, 1).unwrap();
    // SAFETY: the one work-item writes the one element.
    unsafe { kernel.launch(queue, 1, (&mut out, value)) }.unwrap();
    queue.read_to_vec(&out).unwrap()[0]
}

fn assert_checks_arguments(queue: &Queue, kernel: &mut Kernel) {
    let mut out = Buffer::<i32>::zeroed(queue, 1).unwrap();
    // SAFETY: the one work-item would write the one element.
    let launched = unsafe { kernel.launch(queue, 1, (&mut out, 1f32)) };
    refused(launched, &["`value`", "int", "f32"]);
}

#[test]
fn the_types_cross_threads() {
    fn check<T: Send + Sync>() {}
    check::<(Program, ProgramBuilder, Linkable, SpirvBuilder, CacheUse)>();
    check::<(BuildInfo, WorkGroupInfo, SubGroupInfo)>();
}

#[test]
fn a_program_describes_its_build_and_its_kernels() {
    let on = setup();
    let source = crate::never_built(SOURCE);
    let program = Program::builder(&source)
        .options("-cl-mad-enable")
        .build(&on.context)
        .unwrap();
    let logs = program.logs().unwrap();
    if offers(Feature::BuildWarnings, !logs.is_empty()) {
        let [(device, log)] = &logs[..] else {
            panic!("one device has one log")
        };
        assert!(
            *device == on.device && log.contains("mind the gap"),
            "{log}"
        );
    }
    let build = program.build_info(&on.device).unwrap();
    assert_eq!(build.status().unwrap(), BuildStatus::Success);
    assert_eq!(build.binary_type().unwrap(), BinaryType::Executable);
    assert!(build.options().unwrap().contains("-cl-mad-enable"));
    assert_eq!(program.source().unwrap(), source);
    assert_eq!(*program.cache_use(), CacheUse::Off);

    let kernels = program.kernels().unwrap();
    assert_eq!(
        kernels.iter().map(Kernel::name).collect::<Vec<_>>(),
        ["set", "tile"]
    );
    let tile = kernels[1].work_group(&on.device).unwrap();
    assert_eq!(tile.compile_work_group_size().unwrap(), [4, 2, 1]);
    assert!(tile.work_group_size().unwrap() >= 8);
    assert!(tile.preferred_work_group_size_multiple().unwrap() > 0);
    let scratch = &kernels[1].parameters().unwrap()[1];
    assert_eq!(
        (&*scratch.name, &*scratch.to_string()),
        ("scratch", "local int*")
    );
    refused(program.kernel("absent"), &["`absent`", "tile"]);
}

#[test]
fn empty_source_has_no_kernels() {
    let on = setup();
    assert!(
        Program::build(&on.context, "")
            .unwrap()
            .kernels()
            .unwrap()
            .is_empty()
    );
}

#[test]
fn sub_groups_cover_a_work_group_or_are_refused() {
    let on = setup();
    let kernel = Program::build(&on.context, SOURCE)
        .unwrap()
        .kernel("set")
        .unwrap();
    let present = on.device.max_num_sub_groups().is_ok_and(|most| most > 0);
    if !offers(Feature::SubGroups, present) {
        refused(kernel.sub_groups(&on.device), &["sub-groups"]);
        return;
    }
    let groups = kernel.sub_groups(&on.device).unwrap();
    assert_eq!(
        groups.count(64).unwrap(),
        64usize.div_ceil(groups.max_size(64).unwrap())
    );
    assert_eq!(
        groups
            .count(groups.local_size_for(1).unwrap().unwrap())
            .unwrap(),
        1
    );
    assert_eq!(groups.local_size_for(0).unwrap(), None);
    assert_eq!(groups.local_size_for(usize::MAX).unwrap(), None);
    assert!(groups.max_count().unwrap() > 0);
    assert_eq!(groups.required_count().unwrap(), None);
    refused(groups.count([4, 0]), &["[4, 0]"]);
}

#[test]
fn a_suggested_local_size_divides_the_range_or_is_refused() {
    const EXTENSION: &str = "cl_khr_suggested_local_work_size";
    let on = setup();
    let program = Program::build(&on.context, SOURCE).unwrap();
    let mut set = program.kernel("set").unwrap();
    let mut out = Buffer::<i32>::zeroed(&on.queue, 1).unwrap();
    let suggested = set.suggested_local_size(&on.queue, [96, 10], (&mut out, 1));
    if !offers(
        Feature::SuggestedLocalSize,
        on.device.has_extension(EXTENSION),
    ) {
        refused(suggested, &[EXTENSION, "3.1"]);
        return;
    }
    let [x, y] = suggested.unwrap();
    assert_eq!((96 % x, 10 % y), (0, 0));
    refused(
        set.suggested_local_size(&on.queue, 0, (&mut out, 1)),
        &["empty"],
    );
    let wrong = (&mut out, Local::<i32>::new(1));
    refused(set.suggested_local_size(&on.queue, 8, wrong), &["`value`"]);
}

#[test]
fn objects_with_named_headers_link_through_a_library() {
    let on = setup();
    let context = &on.context;
    let compile = |source: &str| {
        Program::builder("#include \"twice.h\"\n#include \"math/offset.h\"")
            .source(source)
            .header("twice.h", "int twice(int x);")
            .header("math/offset.h", "#define OFFSET 2")
            .compile(context)
    };
    let twice = compile("int twice(int x) { return 2 * x; }").unwrap();
    let main = "kernel void f(global int* out, int value) { *out = twice(value) + OFFSET; }";
    let main = compile(main).unwrap();
    let library = Linkable::library(context, &[&twice], "").unwrap();
    let kind = |it: &Linkable| it.build_info(&on.device).unwrap().binary_type().unwrap();
    assert_eq!(
        (kind(&twice), kind(&library)),
        (BinaryType::CompiledObject, BinaryType::Library)
    );

    let mut f = Program::link(context, &[&main, &library], "")
        .unwrap()
        .kernel("f")
        .unwrap();
    assert_eq!(run(&on.queue, &mut f, 20), 42);
    assert_checks_arguments(&on.queue, &mut f);

    // SAFETY: the binaries are this driver's own.
    let reloaded =
        unsafe { Linkable::from_binaries(context, &library.binaries().unwrap()) }.unwrap();
    let mut f = Program::link(context, &[&main, &reloaded], "")
        .unwrap()
        .kernel("f")
        .unwrap();
    assert_eq!(run(&on.queue, &mut f, 1), 4);

    refused(compile("\nnonsense"), &["<source 2>:2", "nonsense"]);
    refused(Program::link(context, &[], ""), &["nothing to link"]);
    refused(
        Program::link(context, &[&main], "-create-library"),
        &["Linkable::library"],
    );
    let other = Context::new(&on.device).unwrap();
    refused(
        Program::link(&other, &[&main], ""),
        &["input 0", "another context"],
    );
}

#[test]
fn a_function_defined_twice_fails_the_link() {
    let on = setup();
    // Oclgrind's linker exits the process, and Rusticl's takes one of the two.
    let reports = !matches!(runtime(), Runtime::Oclgrind | Runtime::Rusticl);
    if !offers(Feature::LinkErrors, reports) {
        return;
    }
    let compile = |source| Program::builder(source).compile(&on.context).unwrap();
    let one = compile("int g() { return 1; } kernel void f(global int* x) { *x = g(); }");
    let two = compile("int g() { return 2; }");
    refused(
        Program::link(&on.context, &[&one, &two], ""),
        &["clLinkProgram"],
    );
}

#[test]
fn a_saved_program_keeps_its_checks_and_refuses_damage() {
    let on = setup();
    let program = Program::build(&on.context, SOURCE).unwrap();
    let saved = program.save().unwrap();
    // SAFETY: the bytes are from `save`, with at most the damage that the checksum finds.
    let load = |bytes: &[u8]| unsafe { Program::load(&on.context, bytes) };
    let loaded = load(&load(&saved).unwrap().save().unwrap()).unwrap();
    let mut set = loaded.kernel("set").unwrap().duplicate().unwrap();
    assert_eq!(run(&on.queue, &mut set, 7), 7);
    assert_checks_arguments(&on.queue, &mut set);
    assert_eq!(loaded.logs().unwrap(), program.logs().unwrap());

    for at in (0..64).chain((64..saved.len()).step_by(saved.len() / 50)) {
        let mut flipped = saved.clone();
        flipped[at] ^= 1 << (at % 8);
        refused(load(&flipped), &["saved"]);
        refused(load(&saved[..at]), &["saved"]);
    }
}

#[test]
fn binaries_stay_paired_with_two_devices() {
    let on = setup();
    let can_split = on.device.partition_max_sub_devices().unwrap() >= 2;
    if !offers(Feature::SubDevices, can_split) {
        return;
    }
    let devices = on.device.partition(Partition::ByCounts(&[1, 1])).unwrap();
    let context = Context::builder(&devices).build().unwrap();
    let program = Program::build(&context, SOURCE).unwrap();
    let mut binaries = program.binaries().unwrap();
    assert!(binaries.iter().map(|(device, _)| device).eq(&devices));
    assert_eq!(program.logs().unwrap().len(), 2);
    binaries.reverse();

    // SAFETY: the binaries are this driver's own.
    let reload = |binaries: &[_]| unsafe { Program::from_binaries(&context, binaries) };
    // SAFETY: the bytes are from `save`.
    let loaded = unsafe { Program::load(&context, &program.save().unwrap()) };
    for program in [reload(&binaries).unwrap(), loaded.unwrap()] {
        for device in &devices {
            let queue = Queue::builder(&context).device(device).build().unwrap();
            assert_eq!(run(&queue, &mut program.kernel("set").unwrap(), 5), 5);
        }
    }
    refused(reload(&binaries[..1]), &["exactly one binary"]);
    refused(
        reload(&[(on.device.clone(), vec![0])]),
        &["not in the context"],
    );
    refused(program.build_info(&on.device), &["not in the context"]);
}

#[test]
fn raw_binaries_reload() {
    let on = setup();
    let binaries = Program::build(&on.context, SOURCE)
        .unwrap()
        .binaries()
        .unwrap();
    // SAFETY: the binaries are this driver's own.
    let program = unsafe { Program::from_binaries(&on.context, &binaries) }.unwrap();
    assert_eq!(run(&on.queue, &mut program.kernel("set").unwrap(), 3), 3);
    // SAFETY: an empty binary does not reach the driver.
    let empty = unsafe { Program::from_binaries(&on.context, &[(on.device.clone(), [])]) };
    refused(empty, &["not empty"]);
}

/// Assembles `kernel void add(global uint* out, uint value) { *out = value + C; }`, where `C` is
/// specialisation constant 7, and is 100 by default.
fn module() -> Vec<u32> {
    let [
        void,
        uint,
        pointer,
        signature,
        constant,
        add,
        out,
        value,
        entry,
        sum,
        bound,
    ] = std::array::from_fn(|index| index as u32 + 1);
    let instructions: [(u32, &[u32]); 18] = [
        (17, &[4]),                                     // OpCapability Addresses
        (17, &[6]),                                     // OpCapability Kernel
        (14, &[2, 2]),                                  // OpMemoryModel Physical64 OpenCL
        (15, &[6, add, u32::from_le_bytes(*b"add\0")]), // OpEntryPoint Kernel
        (71, &[constant, 1, 7]),                        // OpDecorate SpecId
        (19, &[void]),                                  // OpTypeVoid
        (21, &[uint, 32, 0]),                           // OpTypeInt
        (32, &[pointer, 5, uint]),                      // OpTypePointer CrossWorkgroup
        (33, &[signature, void, pointer, uint]),        // OpTypeFunction
        (50, &[uint, constant, 100]),                   // OpSpecConstant
        (54, &[void, add, 0, signature]),               // OpFunction
        (55, &[pointer, out]),                          // OpFunctionParameter
        (55, &[uint, value]),                           // OpFunctionParameter
        (248, &[entry]),                                // OpLabel
        (128, &[uint, sum, value, constant]),           // OpIAdd
        (62, &[out, sum]),                              // OpStore
        (253, &[]),                                     // OpReturn
        (56, &[]),                                      // OpFunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, bound, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    words
}

#[test]
fn spirv_runs_with_its_constants_or_is_refused() {
    let on = setup();
    let [little, big]: [Vec<u8>; 2] = [u32::to_le_bytes, u32::to_be_bytes]
        .map(|order| module().into_iter().flat_map(order).collect());
    // SAFETY: the module is valid, or lacks the header.
    let build = |builder: SpirvBuilder| unsafe { builder.build(&on.context) };
    for bytes in [&[][..], &little[..little.len() - 1], &little[4..]] {
        refused(build(Program::spirv(bytes)), &["not a SPIR-V module"]);
    }
    let present = on.device.il_version().is_ok_and(|it| it.contains("SPIR-V"));
    if !offers(Feature::SpirV, present) {
        refused(build(Program::spirv(&little)), &["does not support SPIR-V"]);
        return;
    }
    let sum = |program: Program| run(&on.queue, &mut program.kernel("add").unwrap(), 1);
    assert_eq!(sum(build(Program::spirv(&big)).unwrap()), 101);
    let special = Program::spirv(&little).constant(7, 41u32);
    assert_eq!(sum(build(special.clone()).unwrap()), 42);
    // SAFETY: the module is valid.
    let object = unsafe { special.compile(&on.context) }.unwrap();
    assert_eq!(sum(Program::link(&on.context, &[&object], "").unwrap()), 42);
    refused(
        build(Program::spirv(&little).constant(8, 1u32)),
        &["constant 8"],
    );
    refused(
        build(Program::spirv(&little).constant(7, 1u64)),
        &["constant 7", "8 bytes"],
    );
}

#[test]
fn a_built_in_kernel_that_the_device_lacks_is_refused() {
    let on = setup();
    let make = |names: &[&str]| Program::from_built_in_kernels(&on.context, names);
    refused(make(&["no.such.kernel"]), &["`no.such.kernel`"]);
    refused(make(&[]), &["no built-in kernel"]);
}

#[test]
fn the_compiler_comes_back_after_unloading() {
    let on = setup();
    let before = Program::build(&on.context, SOURCE).unwrap();
    on.device.platform().unload_compiler().unwrap();
    let after = Program::builder(SOURCE)
        .language(Version::V1_2)
        .build(&on.context)
        .unwrap();
    for program in [before, after] {
        assert_eq!(run(&on.queue, &mut program.kernel("set").unwrap(), 9), 9);
    }
}

#[test]
fn a_very_long_kernel_name_works_or_is_refused() {
    let f = setup();
    for length in [250, 300] {
        if length > 250 && runtime() == Runtime::Nvidia {
            return cl_tests::announce(
                "SKIPPED a name of 300 bytes: NVIDIA's driver overruns its heap",
            );
        }
        let name = "k".repeat(length);
        let program = Program::build(&f.context, &format!("kernel void {name}() {{}}")).unwrap();
        assert_eq!(program.kernel_names().unwrap(), name);
        // SAFETY: the kernel does nothing.
        let launched =
            (program.kernel(&name)).and_then(|mut it| unsafe { it.launch(&f.queue, 1, ()) });
        for outcome in [
            launched.and_then(|()| f.queue.finish()),
            program.save().map(drop),
            program.binary_sizes().map(drop),
        ] {
            if length == 250 || outcome.is_ok() {
                outcome.unwrap();
            } else {
                refused(outcome, &["kernel's name", "300", "250"]);
            }
        }
    }
}

#[test]
fn a_path_for_source_and_a_function_without_kernel_get_a_hint() -> cl_hl::Result<()> {
    let f = setup();
    refused(
        Program::build(&f.context, "kernels/blur.cl"),
        &["Program::file"],
    );
    refused(
        Program::build(&f.context, "void plain() {}")?.kernel("plain"),
        &["no function marked `kernel`"],
    );
    let here = std::env::current_dir().unwrap();
    refused(
        Program::file("missing.cl").build(&f.context),
        &[&here.join("missing.cl").to_string_lossy()],
    );
    Ok(())
}

#[test]
fn a_kernel_that_cannot_be_created_is_not_said_to_be_missing() {
    // Only Oclgrind builds this. Its reason goes to stderr, in a child since it is no fault of cl-hl's.
    if runtime() == Runtime::Oclgrind && !child::is_child() {
        let output = child::command()
            .env_remove("OCLGRIND_LOG")
            .output()
            .unwrap();
        return assert!(output.status.success(), "{output:?}");
    }
    let on = setup();
    let source = "int undefined(int); kernel void f(global int* x) { *x = undefined(*x); }";
    match Program::build(&on.context, source) {
        Ok(program) => refused(
            program.kernel("f"),
            &["lists `f`", "cannot create", "clCreateKernel"],
        ),
        failed => refused(failed, &["undefined"]),
    };
}
