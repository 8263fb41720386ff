//! Sources, files and defines, on a real runtime.

use std::{fs, path::Path};

use cl_hl::{Buffer, ErrorKind, Program, ProgramBuilder, Status, Version};
use cl_tests::{Fixture, refused, setup};

/// Builds, runs `f(global long* out)` once, and returns the first `len` values.
pub(crate) fn results(on: &Fixture, builder: &ProgramBuilder, len: usize) -> Vec<i64> {
    let mut f = builder.build(&on.context).unwrap().kernel("f").unwrap();
    let mut out = Buffer::<i64>::zeroed(&on.queue, len).unwrap();
    // SAFETY: each test's kernel writes at most `len` elements.
    unsafe { f.launch(&on.queue, 1, (&mut out,)) }.unwrap();
    on.queue.read_to_vec(&out).unwrap()
}

pub(crate) fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

pub(crate) const KERNEL: &str = "kernel void f(global long* out) { *out = VALUE; }\n";

#[test]
fn defines_keep_their_value_and_type() {
    let builder = Program::builder(
        "#define JOIN(a, b) a ## b
        #define VECTOR(n) JOIN(float, n)
        kernel void f(global long* out) {
            long values[] = { 8 * (1 / TWO), sizeof(TWO), 1-MINUS, LOWEST, HIGHEST, FLAG, LINES,
                SQUARE(3), QUOTE, sizeof(VECTOR(LANES)), isnan(ODD), isinf(FAR), AGAIN, RAW };
            for (int i = 0; i < 14; i++) out[i] = values[i];
        }",
    )
    .define("TWO", 2.0f32)
    .define("MINUS", -1)
    .define("LOWEST", i64::MIN)
    .define("HIGHEST", u64::MAX)
    .define("FLAG", true)
    .define("LINES", "(1 + // it's one\r\n 2 /* \"two\n */ + \\\n 3)")
    .define("SQUARE(x)", "((x) * (x))")
    .define("QUOTE", r#"('"' + '\\')"#)
    .define("LANES", 4usize)
    .define("ODD", f32::NAN)
    .define("FAR", f32::NEG_INFINITY)
    .define("AGAIN", 1)
    .define("AGAIN", 2)
    .options(crate::for_this_build("-Werror"))
    .options("-D RAW=5");
    let expected = [4, 4, 2, i64::MIN, -1, 1, 6, 9, 126, 16, 1, 1, 2, 5];
    assert_eq!(results(&setup(), &builder, 14), expected);
}

#[test]
fn a_defined_string_keeps_every_byte() {
    let text = "a \"b\" 'c' \\n \n\r\t??/ -D X /* é \0 1 %s\\";
    let builder = Program::builder(
        "constant char text[] = TEXT;
        kernel void f(global long* out) {
            for (int i = 0; i < sizeof text - 1; i++) out[i] = (uchar) text[i];
        }",
    );
    let bytes = results(&setup(), &builder.define_string("TEXT", text), text.len());
    assert_eq!(bytes, text.bytes().map(i64::from).collect::<Vec<_>>());
}

#[test]
fn text_that_would_spill_over_is_refused() {
    let on = setup();
    let build = |builder: ProgramBuilder| builder.build(&on.context);
    let empty = || Program::builder("");
    for value in [
        "\"open",
        "'",
        "1 /* open",
        "1 \\",
        "1 \\ ",
        "1 ??/",
        "\"a\nb\"",
    ] {
        refused(build(empty().define("X", value)), &["`X`", "define_string"]);
    }
    for name in ["", "1X", "A B", "X=1", "X\n#error", "F(x) 1", "F(\")"] {
        refused(build(empty().define(name, 1)), &["macro's name"]);
    }
    for name in ["", "/a.h", "../a.h", "a\"b"] {
        refused(build(empty().header(name, "")), &["header's name"]);
    }
    refused(build(empty().options("-D X=\"a")), &["unclosed quote"]);
    refused(build(empty().options("-I")), &["`-I`"]);
    refused(build(empty().options("-D")), &["`-D`"]);
    refused(
        build(empty().options("-no-such-option")),
        &["-no-such-option"],
    );
}

#[test]
fn options_that_would_crash_a_driver_are_mended_or_refused() {
    let f = setup();
    let build = |options: &str| {
        let source = "kernel void f(global int* x) { *x = N; }";
        Program::builder(source).options(options).build(&f.context)
    };
    build("-D N").unwrap();
    if f.device.quirks().stray_option_crashes {
        refused(build("-DN=1 cl-mad-enable"), &["`cl-mad-enable`"]);
        refused(build("-DN=1 -"), &["`-`"]);
        build("-U N -D N=1").unwrap();
    }
    if f.device.quirks().splits_quoted_options {
        refused(build("-D N=\"1 + 1\""), &["1 + 1", "`define`"]);
    }
}

#[test]
fn a_nul_is_refused_with_its_position() {
    let on = setup();
    let builder = || Program::builder("kernel void f() {}").define("PADDING", 1);
    let build = |builder: ProgramBuilder| builder.build(&on.context);
    refused(
        build(builder().source("ab\0")),
        &["source", "NUL at byte 2"],
    );
    refused(
        build(builder().options("-w \0")),
        &["options", "NUL at byte 3"],
    );
    refused(
        build(builder().define("X", "1\0")),
        &["value", "NUL at byte 1"],
    );
    refused(
        build(builder().header("a.h", "\0")),
        &["header", "NUL at byte 0"],
    );
    let program = build(builder()).unwrap();
    refused(program.kernel("f\0g"), &["kernel name", "NUL at byte 1"]);
}

#[test]
fn the_log_gives_the_line_and_the_file() {
    let (on, folder) = (setup(), tempfile::tempdir().unwrap());
    let broken = "kernel void f() {\n  nonsense;\n}";
    write(folder.path(), "cassé.cl", broken);
    let build = |builder: ProgramBuilder| {
        builder
            .define("A", "1\n+1")
            .define("B", 2)
            .build(&on.context)
    };

    let error = refused(build(Program::builder(broken)), &[":2:3", "nonsense"]);
    assert_eq!(error.status(), Some(Status::CL_BUILD_PROGRAM_FAILURE));
    refused(
        build(Program::file(folder.path().join("cassé.cl"))),
        &["cassé.cl:2:3"],
    );
    let after = Program::builder("int x();\n\nint y();").named_source("b.cl", broken);
    refused(build(after), &["b.cl:2:3"]);
    let included = Program::builder("\n\n#include \"h.h\"").header("h.h", broken);
    refused(build(included), &["h.h:2:3"]);
}

#[test]
fn files_from_any_editor_and_folder_build_alike() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("mes données (v2)");
    write(
        &folder,
        "voisin é.h",
        b"\xEF\xBB\xBF#define A 40 // caf\xE9\r#define B \\\r\n 2",
    );
    let main = [
        b"\xEF\xBB\xBF",
        "#include \"voisin é.h\"\r\n".as_bytes(),
        b"/* na\xEFve */\r\n#define VALUE (A + B + __LINE__)\r\n",
        KERNEL.as_bytes(),
    ];
    write(&folder, "main.cl", main.concat());
    assert_eq!(
        results(&setup(), &Program::file(folder.join("main.cl")), 1),
        [46]
    );
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let (on, folder) = (setup(), tempfile::tempdir().unwrap());
    let build = |name| Program::file(folder.path().join(name)).build(&on.context);
    let marked = format!("\u{FEFF}{KERNEL}");
    for encode in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes: Vec<_> = marked.encode_utf16().flat_map(encode).collect();
        write(folder.path(), "wide.cl", bytes);
        refused(build("wide.cl"), &["wide.cl", "UTF-16"]);
    }
    let error = refused(build("absent.cl"), &["absent.cl"]);
    assert!(matches!(error.kind(), ErrorKind::Io { .. }));
    write(folder.path(), "needy.cl", "\n#include \"absent.h\"");
    refused(build("needy.cl"), &["needy.cl:2", "absent.h"]);
}

#[test]
fn the_language_version_is_chosen_or_refused() {
    let on = setup();
    let builder = Program::builder(KERNEL).define("VALUE", "__OPENCL_C_VERSION__");
    assert_eq!(
        results(&on, &builder.clone().language(Version::V1_2), 1),
        [120]
    );
    let newest = builder.clone().language(Version::V3_0);
    let found = on.device.api_version();
    if found >= Version::V3_0 {
        assert_eq!(results(&on, &newest, 1), [300]);
    } else {
        refused(newest.build(&on.context), &["3.0", &found.to_string()]);
    }
    refused(
        builder.language(Version::new(9, 0)).build(&on.context),
        &["9.0"],
    );
}
