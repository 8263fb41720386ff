//! Sources, files, defines and includes, on a real runtime.

use std::{fs, path::Path};

use cl_hl::{Buffer, ErrorKind, Program, ProgramBuilder, Status, Version};
use cl_tests::{Fixture, proptest_config, refused, setup};
use proptest::{collection::vec, sample::select, test_runner::TestRunner};

/// Builds, runs `f(global long* out)` once, and returns the first `len` values.
fn results(on: &Fixture, builder: &ProgramBuilder, len: usize) -> Vec<i64> {
    let mut f = builder.build(&on.context).unwrap().kernel("f").unwrap();
    let mut out = Buffer::<i64>::zeroed(&on.queue, len).unwrap();
    // SAFETY: each test's kernel writes at most `len` elements.
    unsafe { f.launch(&on.queue, 1, (&mut out,)) }.unwrap();
    on.queue.read_to_vec(&out).unwrap()
}

fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

const KERNEL: &str = "kernel void f(global long* out) { *out = VALUE; }\n";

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
    .options("-Werror -D RAW=5");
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
fn includes_leave_line_numbers_alone() {
    let source = "#include \"long.h\" /* a\nb */
        constant long a = __LINE__;
        #if 0
        #include \"long.h\"
        #include <absent.h>
        #else
        constant long b = __LINE__;
        #endif
        // #include \"wrong.h\"
        /*
        #include \"wrong.h\"
        */ # inc\\\nlude <long.h>
        kernel void f(global long* out) { out[0] = a; out[1] = b; out[2] = __LINE__; }";
    let builder = Program::builder(source)
        .header("long.h", "\n\n\n\n\n// no line ending \\")
        .header("wrong.h", "#error wrong");
    assert_eq!(results(&setup(), &builder, 3), [3, 8, 15]);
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
fn includes_are_found_as_a_c_compiler_finds_them() {
    let root = tempfile::tempdir().unwrap();
    let odd = if cfg!(unix) {
        "a \"b\" \\ 'c'\n-w"
    } else {
        "a b"
    };
    let (first, second) = (root.path().join(odd), root.path().join("two words"));
    write(&first, "both.h", "#define BOTH 1");
    write(&second, "both.h", "#error shadowed");
    write(&first, "near.h", "#define FAR 20");
    write(&second, "sub/near.h", "#define NEAR 300");
    write(
        &second,
        "sub/outer.h",
        "#include \"near.h\"\n#include <near.h>\n#include \"../once.h\"",
    );
    write(
        &second,
        "once.h",
        "#pragma once\nconstant long once = 4000;",
    );
    write(
        &second,
        "a.h",
        "#ifndef A\n#define A\n#include \"b.h\"\nconstant long a = 50000;\n#endif",
    );
    write(
        &second,
        "b.h",
        "#ifndef B\n#define B\n#include \"a.h\"\n#endif",
    );
    let includes = ["both.h", "sub/outer.h", "once.h", "a.h", "b.h", "math/x.h"];
    let builder = Program::builder(
        &includes
            .map(|name| format!("#include \"{name}\"\n"))
            .concat(),
    )
    .source(KERNEL)
    .header("math/x.h", "#include \"y.h\"")
    .header("math/y.h", "#define Y 600000")
    .define("VALUE", "BOTH + FAR + NEAR + once + a + Y")
    .include_dir(first)
    .options(&format!("-Werror -I \"{}\"", second.display()));
    assert_eq!(results(&setup(), &builder, 1), [654_321]);
}

#[test]
fn a_computed_include_is_left_to_the_driver() {
    let (on, root) = (setup(), tempfile::tempdir().unwrap());
    let builder = Program::builder("#include CHOICE\n").source(KERNEL);
    let builder = builder.define_string("CHOICE", "choice.h");
    let odd = if cfg!(target_os = "linux") {
        "l'été \"2\" \\\n"
    } else {
        "two"
    };
    for (name, value) in [("plain", 6), ("plain", 7), (odd, 8)] {
        let folder = root.path().join(name);
        write(&folder, "choice.h", format!("#define VALUE {value}"));
        assert_eq!(
            results(&on, &builder.clone().include_dir(folder), 1),
            [value]
        );
    }
    let named = builder.clone().header("choice.h", "#define VALUE 9\n");
    assert_eq!(results(&on, &named, 1), [9]);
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

/// Pieces of an array's initialiser, where an include is easy to miss or to see wrongly.
const PIECES: &[&str] = &[
    "__LINE__,\n",
    "__LINE__, \\\r\n",
    "\r",
    "\n#include \"a.h\"\n",
    "\n /* a\n */ # /**/ include <b.h> // b\r\n",
    "\n#inc\\\nlude \"c.h\"\n",
    "\n%:include \"a.h\"\n",
    "// \\\n#include \"a.h\"\n",
    "/*\n#include \"a.h\"\n*\\\n/",
    "sizeof \"/*\\\"\", '\"', '\\'',",
    "sizeof \"\\\n#include <a.h>\",",
    "\n#if 0\nit's\n#include \"b.h\"\n#include <absent.h>\n#elif 1\n__LINE__,\n#endif\n",
];

#[test]
fn pasted_includes_give_what_the_compilers_own_do() {
    let (on, folder) = (setup(), tempfile::tempdir().unwrap());
    // NVIDIA's compiler refuses a line break inside a comment's end, and takes "\n\r" for one break.
    let is_accepted = |piece: &&str| {
        cl_tests::runtime() != cl_tests::Runtime::Nvidia
            || !(piece.ends_with("*\\\n/") || *piece == "\r")
    };
    let pieces: Vec<_> = PIECES.iter().copied().filter(is_accepted).collect();
    let piece = || vec(select(pieces.clone()), 0..8);
    let outcome =
        TestRunner::new(proptest_config(6)).run(&[piece(), piece(), piece()], |[main, b, c]| {
            write(folder.path(), "a.h", "\n-1, __LINE__,");
            write(
                folder.path(),
                "b.h",
                format!("#pragma once\n-2,{}", b.concat()),
            );
            write(
                folder.path(),
                "c.h",
                format!("#ifndef C\n#define C\n-3,{}\n#endif", c.concat()),
            );
            let source = format!(
                "constant long list[] = {{ {} __LINE__ }};
            kernel void f(global long* out) {{
                for (int i = 0; i < sizeof list / 8; i++) *out = (ulong) *out * 31 + list[i];
            }}",
                main.concat()
            );
            let pasted = Program::builder(&source).include_dir(folder.path());
            let by_driver = pasted.clone().source("#if 0\n#include COMPUTED\n#endif");
            assert_eq!(results(&on, &pasted, 1), results(&on, &by_driver, 1));
            Ok(())
        });
    outcome.unwrap();
}
