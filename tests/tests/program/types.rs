//! Arguments held against aliases, enums and structs, as the driver's compiler explains them.

use std::{fs, mem::MaybeUninit};

use bytemuck::{Pod, Zeroable};
use cl_hl::{
    AddressingMode, Args, Buffer, CacheUse, ErrorKind, FilterMode, Kernel, KernelArgs, Local,
    Program, Result, Sampler, Version,
    vector::{Float2, Float3, Float4, Int4},
};
use cl_tests::{Feature, Fixture, offers, refused, setup};

const SOURCE: &str = "typedef float real;
    typedef real scalar;
    typedef float4 colour;
    typedef unsigned long long_count;
    typedef uint digest[8];
    typedef struct { float3 position; float mass; } Body;
    struct Pair { int first, second; };
    typedef union { float number; uchar bytes[6]; } Either;
    enum Mode { OFF, ON };
    typedef enum { DOWN = -1, UP = 1 } Side;
    kernel void store(global real* out, real value) { *out = value; }
    kernel void weigh(global real* out, global const Body* all) { *out = all[1].mass; }
    kernel void body(Body it) {}
    kernel void bodies(global Body* it) {}
    kernel void scalars(global scalar* it) {}
    kernel void colours(constant colour* it) {}
    kernel void count(long_count it) {}
    kernel void digests(global digest* it) {}
    kernel void pair(struct Pair it) {}
    kernel void eithers(global Either* it) {}
    kernel void mode(enum Mode it) {}
    kernel void sides(global Side* it) {}
    kernel void scratch(local real* it) {}
    kernel void uints(global uint* it) {}
    kernel void wide(ulong it) {}
    kernel void point(float3 it) {}
    kernel void points(global float3* it) {}
    kernel void float4s(global float4* it) {}
    kernel void uint4s(global uint4* it) {}
    kernel void chars(global char* it) {}
    kernel void anything(global void* it) {}";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Body {
    position: Float3,
    mass: f32,
    padding: [f32; 3],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Unpadded {
    position: [f32; 3],
    mass: f32,
}

/// A program, for launches that are checked and have no work-item.
pub(crate) struct Trial {
    pub(crate) on: Fixture,
    pub(crate) program: Program,
}

impl Trial {
    pub(crate) fn of(source: &str) -> Self {
        let on = setup();
        let program = Program::build(&on.context, source).unwrap();
        Self { on, program }
    }

    pub(crate) fn launch(&self, kernel: &str, arguments: impl KernelArgs) -> Result<()> {
        // SAFETY: an empty range runs nothing.
        unsafe { self.kernel(kernel).launch(&self.on.queue, 0, arguments) }
    }

    /// Passes a buffer of `T` as the only argument.
    pub(crate) fn with_buffer<T: Pod>(&self, kernel: &str) -> Result<()> {
        self.launch(kernel, (&self.buffer::<T>(),))
    }

    pub(crate) fn buffer<T: Pod>(&self) -> Buffer<T> {
        Buffer::zeroed(&self.on.queue, 32).unwrap()
    }

    pub(crate) fn kernel(&self, name: &str) -> Kernel {
        self.program.kernel(name).unwrap()
    }

    #[track_caller]
    fn assert_knows_real(&self) {
        let mut out = self.buffer::<f32>();
        refused(self.launch("store", (&mut out, 2)), &["`real` is `float`"]);
        self.launch("store", (&mut out, 2f32)).unwrap();
    }
}

#[test]
fn an_alias_is_judged_as_the_type_that_it_names() {
    let trial = Trial::of(SOURCE);
    let (queue, mut out) = (&trial.on.queue, trial.buffer::<f32>());
    let error = refused(
        trial.launch("store", (&mut out, 2)),
        &["`value`", "`real` is `float`", "i32", "value of `f32`"],
    );
    assert!(matches!(
        error.kind(),
        ErrorKind::ArgumentType { index: 1, .. }
    ));
    refused(trial.launch("store", (&mut out, 2.0)), &["`value`", "f64"]);
    let doubles = (&mut trial.buffer::<f64>(), 2f32);
    refused(trial.launch("store", doubles), &["`out`", "real*", "f64"]);
    // SAFETY: the one work-item writes the first element.
    unsafe { trial.kernel("store").launch(queue, 1, (&mut out, 2f32)) }.unwrap();
    assert_eq!(queue.read_to_vec(&out).unwrap()[0], 2.0);

    trial.with_buffer::<f32>("scalars").unwrap();
    refused(
        trial.with_buffer::<u32>("scalars"),
        &["`scalar` is `float`"],
    );
    trial.with_buffer::<Float4>("colours").unwrap();
    refused(trial.with_buffer::<Int4>("colours"), &["vector::Float4"]);
    trial.launch("count", (1u64,)).unwrap();
    refused(trial.launch("count", (1i64,)), &["`ulong`"]);
    trial.launch("scratch", (Local::<f32>::new(4),)).unwrap();
    refused(
        trial.launch("scratch", (Local::<i32>::new(4),)),
        &["`float`"],
    );
    trial.with_buffer::<[u32; 8]>("digests").unwrap();
    trial.with_buffer::<u32>("digests").unwrap();
    refused(trial.with_buffer::<Unpadded>("digests"), &["32 bytes"]);
}

#[test]
fn a_struct_that_misses_its_padding_is_refused_with_both_sizes() {
    let trial = Trial::of(SOURCE);
    let sizes = ["Unpadded` (16 bytes)", "`Body` has 32 bytes", "padding"];
    refused(trial.with_buffer::<Unpadded>("bodies"), &sizes);
    refused(trial.launch("body", (Unpadded::zeroed(),)), &sizes);
    refused(
        trial.launch("pair", (1i32,)),
        &["`struct Pair` has 8 bytes"],
    );
    refused(
        trial.with_buffer::<Body>("eithers"),
        &["`Either` has 8 bytes"],
    );
    trial.launch("body", (Body::zeroed(),)).unwrap();
    trial.launch("pair", ([1i32, 2],)).unwrap();
    trial.with_buffer::<[Body; 2]>("bodies").unwrap();

    let (queue, mut out) = (&trial.on.queue, trial.buffer::<f32>());
    let bodies = [1.0, 7.0].map(|mass| Body {
        mass,
        ..Body::zeroed()
    });
    let bodies = Buffer::from_slice(queue, &bodies).unwrap();
    // SAFETY: the one work-item reads the second body, and writes the first element.
    unsafe { trial.kernel("weigh").launch(queue, 1, (&mut out, &bodies)) }.unwrap();
    assert_eq!(queue.read_to_vec(&out).unwrap()[0], 7.0);
}

#[test]
fn an_enum_takes_an_integer_of_its_size() {
    let trial = Trial::of(SOURCE);
    trial.launch("mode", (1i32,)).unwrap();
    trial.launch("mode", (1u32,)).unwrap();
    refused(trial.launch("mode", (1f32,)), &["an enum", "4 bytes"]);
    refused(trial.launch("mode", (1u8,)), &["an enum", "4 bytes"]);
    trial.with_buffer::<i32>("sides").unwrap();
    refused(trial.with_buffer::<i64>("sides"), &["`Side` is an enum"]);
}

#[test]
fn usize_is_the_unsigned_integer_of_its_width() {
    let trial = Trial::of(SOURCE);
    let is_wide = usize::BITS == 64;
    assert_eq!(trial.with_buffer::<usize>("uints").is_ok(), !is_wide);
    assert_eq!(trial.launch("wide", (640usize,)).is_ok(), is_wide);
    refused(trial.launch("wide", (640isize,)), &["isize", "`u64`"]);
    let has_doubles = trial.on.device.has_extension("cl_khr_fp64");
    if offers(Feature::Doubles, has_doubles) {
        let source = "typedef double real; kernel void f(double it) {} kernel void g(real it) {}";
        let program = Program::build(&trial.on.context, source).unwrap();
        let trial = Trial { program, ..trial };
        for kernel in ["f", "g"] {
            refused(trial.launch(kernel, (640usize,)), &["usize", "`f64`"]);
            trial.launch(kernel, (640.0,)).unwrap();
        }
    }
}

#[test]
fn an_array_is_judged_by_its_element() {
    let trial = Trial::of(SOURCE);
    refused(
        trial.launch("point", ([1, 2, 3, 0],)),
        &["[i32; 4]", "Float3"],
    );
    refused(trial.launch("point", ([1f32; 3],)), &["12 bytes", "Float3"]);
    refused(trial.with_buffer::<[f64; 4]>("float4s"), &["f64", "Float4"]);
    refused(trial.with_buffer::<[f32; 3]>("points"), &["12 bytes"]);
    refused(trial.with_buffer::<[[i32; 2]; 2]>("float4s"), &["i32"]);
    trial.launch("point", ([1f32, 2.0, 3.0, 0.0],)).unwrap();
    trial.with_buffer::<[f32; 4]>("float4s").unwrap();
    trial.with_buffer::<[[f32; 4]; 4]>("float4s").unwrap();
    trial.with_buffer::<[Float4; 3]>("float4s").unwrap();
}

#[test]
fn scalars_pass_for_vectors_and_bytes_for_chars() {
    let trial = Trial::of(SOURCE);
    trial.with_buffer::<u32>("uint4s").unwrap();
    trial.with_buffer::<u8>("chars").unwrap();
    trial.with_buffer::<f32>("colours").unwrap();
    refused(trial.with_buffer::<f32>("uint4s"), &["Uint4"]);
    refused(trial.with_buffer::<Float2>("float4s"), &["Float4"]);
    refused(trial.with_buffer::<f32>("points"), &["Float3"]);
}

#[test]
fn bytes_and_scalars_still_pass_for_a_pointer_to_a_struct() {
    let trial = Trial::of(SOURCE);
    // Each is by `&`, though the pointer lacks `const`.
    trial.with_buffer::<u8>("bodies").unwrap();
    trial.with_buffer::<f32>("bodies").unwrap();
    trial.with_buffer::<Float4>("bodies").unwrap();
    trial.with_buffer::<Unpadded>("anything").unwrap();
}

#[test]
fn uninitialised_elements_are_judged_as_what_they_will_be() {
    let trial = Trial::of(SOURCE);
    let mut floats = Buffer::<f32>::uninit(&trial.on.context, 4).unwrap();
    let _: &Buffer<MaybeUninit<f32>> = &floats;
    trial.launch("scalars", (&mut floats,)).unwrap();
    refused(trial.launch("uints", (&mut floats,)), &["f32", "`u32`"]);
}

#[test]
fn an_alias_of_a_sampler_takes_only_a_sampler() {
    let on = setup();
    if !offers(Feature::Images, on.device.image_support().unwrap()) {
        return;
    }
    let source = "typedef sampler_t filter; typedef ulong id;
        kernel void sample(filter it) {} kernel void find(id it) {}";
    let program = Program::build(&on.context, source).unwrap();
    let (sampler, trial) = (
        Sampler::new(&on.context, AddressingMode::Clamp, FilterMode::Nearest).unwrap(),
        Trial { on, program },
    );
    refused(trial.launch("sample", (1u64,)), &["`&Sampler`"]);
    refused(trial.launch("find", (&sampler,)), &["`u64`"]);
}

#[test]
fn a_saved_or_cached_program_keeps_what_its_types_are() {
    let (on, folder) = (setup(), tempfile::tempdir().unwrap());
    let source = "typedef float real; typedef struct { float3 position; float mass; } Body;
        kernel void store(global real* out, real value) {} kernel void body(Body it) {}";
    let builder = Program::builder(source).cache_in(folder.path().join("cache"));
    let [miss, hit] = [(); 2].map(|()| builder.build(&on.context).unwrap());
    assert_eq!(*hit.cache_use(), CacheUse::Hit);
    // SAFETY: the bytes are from `save`.
    let loaded = unsafe { Program::load(&on.context, &hit.save().unwrap()) }.unwrap();
    let mut trial = Trial { on, program: miss };
    for program in [trial.program.clone(), hit, loaded] {
        trial.program = program;
        trial.assert_knows_real();
        refused(trial.launch("body", (Unpadded::zeroed(),)), &["32 bytes"]);
    }
}

#[test]
fn types_are_found_wherever_the_source_gets_them() {
    let (mut trial, folder) = (Trial::of(""), tempfile::tempdir().unwrap());
    let store = "kernel void store(global real* out, real value) { *out = value; }";
    let including = || Program::builder("#include \"real.h\"").source(store);
    let header = folder.path().join("real.h");
    for builder in [
        including().header("real.h", "typedef float real;"),
        including().include_dir(folder.path()),
        Program::builder("typedef T real;")
            .source(store)
            .options(crate::for_this_build("-Werror"))
            .options("-D T=float"),
        Program::builder(store)
            .alias::<i32>("real")
            .alias::<f32>("real"),
        // Macros may take the names that the questions use, and the last line may be unfinished.
        Program::builder("typedef float real;")
            .source(store)
            .source("#define real int\n#define float4 1\n#define T +\n// the end \\"),
    ] {
        fs::write(&header, "typedef float real;").unwrap();
        trial.program = builder.build(&trial.on.context).unwrap();
        // What counts is the file as it was compiled.
        fs::write(&header, "typedef int real;").unwrap();
        trial.assert_knows_real();
    }
}

#[test]
fn linked_objects_keep_their_own_types() {
    let mut trial = Trial::of("");
    let compile = |source| Program::builder(source).compile(&trial.on.context).unwrap();
    let store = compile("typedef float real; kernel void store(global real* out, real value) {}");
    let floats = compile("typedef float item; kernel void floats(item it) {}");
    let ints = compile("typedef int item; kernel void ints(item it) {}");
    trial.program = Program::link(&trial.on.context, &[&store, &floats, &ints], "").unwrap();
    trial.assert_knows_real();
    trial.launch("floats", (1f32,)).unwrap();
    trial.launch("ints", (1i32,)).unwrap();
}

#[test]
fn a_type_that_has_no_size_leaves_the_others_checked() {
    let trial = Trial::of(
        "typedef float real; struct Hidden; typedef void nothing;
        kernel void store(global real* out, real value) {}
        kernel void hidden(global struct Hidden* it) {} kernel void untyped(global nothing* it) {}",
    );
    trial.assert_knows_real();
    trial.with_buffer::<Body>("hidden").unwrap();
    trial.with_buffer::<Body>("untyped").unwrap();
}

#[test]
fn every_way_to_spell_a_type_is_understood() {
    const SOURCE: &str = "typedef float real; typedef const float fixed; typedef global float far;
        typedef global real* reals; typedef signed char tiny; typedef float lanes __attribute__((ext_vector_type(4)));
        kernel void nothing() {}
        kernel void floats(global fixed* a, far* b, reals c, global volatile real* restrict d,
            global real (*rows)[4], global lanes* e) {}
        kernel void bytes(global tiny* a, global signed char* b, global unsigned char* c) {}";
    let mut trial = Trial::of(SOURCE);
    let newest = trial.on.device.api_version().min(Version::V3_0);
    let builder = Program::builder(SOURCE).language(newest);
    for program in [
        trial.program.clone(),
        builder.build(&trial.on.context).unwrap(),
    ] {
        trial.program = program;
        let (floats, ints, bytes) = (
            trial.buffer::<f32>(),
            trial.buffer::<i32>(),
            trial.buffer::<i8>(),
        );
        for (kernel, count) in [("floats", 6), ("bytes", 3)] {
            for wrong in 0..=count {
                let mut arguments = Args::new();
                (0..count).for_each(|index| match kernel {
                    _ if index == wrong => arguments.push(&ints),
                    "floats" => arguments.push(&floats),
                    _ => arguments.push(&bytes),
                });
                match trial.launch(kernel, arguments) {
                    right if wrong == count => right.unwrap(),
                    other => assert!(
                        other.is_err(),
                        "{:?}",
                        trial.kernel(kernel).parameters().unwrap()[wrong]
                    ),
                }
            }
        }
    }
}

#[test]
fn a_program_may_have_any_number_of_aliases() {
    let pair =
        |it| format!("typedef struct {{ int all[{it}]; }} S{it}; kernel void f{it}(S{it} it) {{}}");
    let trial = Trial::of(&String::from_iter((1..=40).map(pair)));
    for size in 1..=40 {
        let launched = trial.launch(&format!("f{size}"), ([0i32; 33],));
        assert_eq!(launched.is_ok(), size == 33, "{size}: {launched:?}");
    }
}
