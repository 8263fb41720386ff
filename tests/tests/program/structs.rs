//! Rust structs that derive `ClType`: declared to a program, or held against the source's own.

use std::fs;

use bytemuck::{Pod, Zeroable};
use cl_hl::{
    Buffer, ClType, Program,
    vector::{Float3, Short2, Uchar4},
};
use cl_tests::{Fixture, refused, setup};

use crate::types::Trial;

/// Declares plain `#[repr(C)]` structs that derive `ClType`.
macro_rules! structs {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, ClType)]
        #[repr(C)]
        $item
    )*};
}

structs! {
    struct Body { position: Float3, mass: f32, _padding: [f32; 3] }
    struct Mark { colour: Uchar4, at: [Short2; 2] }
    struct Scene { bodies: [Body; 2], grid: [[i32; 3]; 2], mark: Mark, id: Id, _gap: [u8; 8] }
    struct Id(u32);
}

const SOURCE: &str = "typedef struct { float3 position; float mass; } Body;
    struct Mark { uchar4 colour; short2 at[2]; };
    typedef struct { Body bodies[2]; int grid[2][3]; struct Mark mark; uint id; } Scene;
    typedef struct { enum { SUN, MOON } type; float length; } Entry;
    kernel void body(Body it) {}
    kernel void bodies(global Body* it) {}
    kernel void marks(global struct Mark* it) {}
    kernel void scenes(global Scene* it) {}
    kernel void entry(Entry it) {}
    kernel void ids(global uint* it) {}
    kernel void floats(global float* it) {}";

#[test]
fn a_struct_that_matches_the_sources_is_accepted() {
    structs! {
        struct Renamed { #[cl(name = "type")] kind: u32, length: f32 }
        struct Raw { r#type: i32, length: f32 }
        struct Lanes { position: [f32; 4], mass: f32, _padding: [u8; 12] }
    }
    let trial = Trial::of(SOURCE);
    trial.launch("body", (Body::zeroed(),)).unwrap();
    trial.with_buffer::<Body>("bodies").unwrap();
    trial.with_buffer::<[Body; 2]>("bodies").unwrap();
    trial.with_buffer::<Lanes>("bodies").unwrap();
    trial.with_buffer::<Mark>("marks").unwrap();
    trial.with_buffer::<Scene>("scenes").unwrap();
    trial.launch("entry", (Renamed::zeroed(),)).unwrap();
    trial.launch("entry", (Raw::zeroed(),)).unwrap();
    trial.with_buffer::<Id>("ids").unwrap();
    refused(trial.with_buffer::<Id>("floats"), &["`uint`", "`f32`"]);
}

#[test]
fn fields_in_another_order_are_refused_by_name() {
    structs! {
        struct Swapped { mass: f32, _padding: [f32; 3], position: Float3 }
        struct Turned { at: [Short2; 2], colour: Uchar4 }
        struct Outer { bodies: [Body; 2], grid: [[i32; 3]; 2], mark: Turned, id: Id, _gap: [u8; 8] }
    }
    let trial = Trial::of(SOURCE);
    let words = ["`mass`", "byte 0 in Rust", "byte 16 in the source"];
    refused(trial.with_buffer::<Swapped>("bodies"), &words);
    refused(trial.launch("body", (Swapped::zeroed(),)), &words);
    refused(trial.with_buffer::<[Swapped; 2]>("bodies"), &words);
    refused(
        trial.with_buffer::<Outer>("scenes"),
        &["`mark.at`", "88", "92"],
    );
}

#[test]
fn a_field_of_another_type_or_name_is_refused_by_name() {
    structs! {
        struct Counted { position: Float3, mass: u32, _padding: [f32; 3] }
        struct Weighed { position: Float3, weight: f32, _padding: [f32; 3] }
        struct Floating { bodies: [Body; 2], grid: [[f32; 3]; 2], mark: Mark, id: Id, _gap: [u8; 8] }
        struct Tall { bodies: [Body; 2], grid: [[i32; 2]; 3], mark: Mark, id: Id, _gap: [u8; 8] }
    }
    let trial = Trial::of(SOURCE);
    refused(
        trial.with_buffer::<Counted>("bodies"),
        &["`mass` is `uint`", "`f32`"],
    );
    refused(
        trial.with_buffer::<Weighed>("bodies"),
        &["no `weight`", "#[cl(name"],
    );
    refused(
        trial.with_buffer::<Floating>("scenes"),
        &["`grid[0][0]`", "`i32`"],
    );
    refused(
        trial.with_buffer::<Tall>("scenes"),
        &["`grid[0]`", "12 bytes"],
    );
    // A refusal leaves the right struct welcome.
    trial.with_buffer::<Body>("bodies").unwrap();
}

#[test]
fn a_cache_entry_keeps_the_fields_that_were_asked_about() {
    structs! {
        struct RigidLink { far: i32, near: f32 }
        struct Unlike { mass: f32, _padding: [f32; 3], position: Float3 }
    }
    let (on, folder) = (setup(), tempfile::tempdir().unwrap());
    let source = "typedef struct { float near; int far; } rigid_link_t;
        typedef struct { float3 position; float mass; } Thing;
        kernel void links(global rigid_link_t* it) {} kernel void things(global Thing* it) {}";
    let cache = folder.path().join("cache");
    let program = Program::builder(source)
        .cache_in(&cache)
        .build(&on.context)
        .unwrap();
    let mut trial = Trial { on, program };
    refused(trial.with_buffer::<Unlike>("things"), &["`mass`"]);

    // Loaded from the entry alone, the program has no source to ask about.
    let entry = cache.read_dir().unwrap().next().unwrap().unwrap().path();
    // SAFETY: an entry is what `save` gives.
    trial.program = unsafe { Program::load(&trial.on.context, &fs::read(entry).unwrap()) }.unwrap();
    refused(trial.with_buffer::<Unlike>("things"), &["`mass`"]);
    refused(trial.with_buffer::<RigidLink>("links"), &["`far`"]);
}

/// Has a kernel fill in `T`, which the source knows as `Item`, by this statement.
fn filled<T: ClType>(on: &Fixture, statement: &str) -> T {
    let source =
        format!("kernel void fill(global Item* all) {{ global Item* it = all + 1; {statement} }}");
    let builder = Program::builder(&source).declare::<T>().alias::<T>("Item");
    let program = builder
        .options(crate::for_this_build("-Werror"))
        .build(&on.context)
        .unwrap();
    let (mut fill, mut all) = (
        program.kernel("fill").unwrap(),
        Buffer::zeroed(&on.queue, 2).unwrap(),
    );
    // SAFETY: the one work-item writes the second element.
    unsafe { fill.launch(&on.queue, 1, (&mut all,)) }.unwrap();
    on.queue.read_to_vec(&all).unwrap()[1]
}

#[test]
fn a_declared_struct_has_rusts_layout_in_the_kernel() {
    structs! {
        #[repr(packed)] struct Tight { tag: u8, value: u32 }
        #[repr(align(16))] struct Spaced { _reserved: u32, value: u32, _rest: [u8; 8] }
    }
    let on = setup();
    let mut scene = Scene::zeroed();
    (
        scene.bodies[1].mass,
        scene.grid[1][2],
        scene.mark.at[1][1],
        scene.id,
    ) = (2.5, 6, -7, Id(8));
    let statement =
        "it->bodies[1].mass = 2.5f; it->grid[1][2] = 6; it->mark.at[1].y = -7; it->id = 8;";
    assert_eq!(filled::<Scene>(&on, statement), scene);
    assert_eq!({ filled::<Tight>(&on, "it->value = 9;").value }, 9);
    assert_eq!(filled::<Spaced>(&on, "it->value = 9;").value, 9);
}

#[test]
fn generic_code_names_and_aliases_its_element() {
    let on = setup();
    assert_eq!(filled::<u16>(&on, "*it = 3;"), 3);
    assert_eq!(filled::<[Short2; 2]>(&on, "(*it)[1].x = 3;")[1][0], 3);
    assert_eq!(
        [
            f32::cl_name(),
            Uchar4::cl_name(),
            <[[u64; 3]; 2]>::cl_name(),
            Id::cl_name()
        ],
        ["float", "uchar4", "ulong[2][3]", "Id"]
    );
    assert!(u32::cl_declaration().is_empty());
    let declaration = "typedef struct Body {\n    float3 position;\n    float mass;\n} Body;";
    assert!(Body::cl_declaration().contains(declaration));
    for name in ["", "1x", "x; int y", "x\n#error"] {
        let builder = Program::builder("").alias::<f32>(name);
        refused(builder.build(&on.context), &["not a name for a type"]);
    }
}
