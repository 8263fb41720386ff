//! Includes, which must mean what they would to the driver alone.

use std::{cell::Cell, ffi::CString, path::Path, ptr};

use cl_hl::{
    CacheUse, Program, ProgramBuilder,
    cl_core::{call, info},
};
use cl_tests::{Fixture, Runtime, proptest_config, refused, runtime, setup};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::TestRunner};

use crate::source::{KERNEL, results, write};

/// Leaves the search for every include to the driver.
const COMPUTED: &str = "#if 0\n#include COMPUTED\n#endif";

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
fn includes_are_found_as_a_c_compiler_finds_them() {
    let root = tempfile::tempdir().unwrap();
    let odd = if cfg!(target_os = "linux") {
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
    .options(crate::for_this_build("-Werror"))
    .options(&format!("-I \"{}\"", second.display()));
    let on = setup();
    assert_eq!(results(&on, &builder, 1), [654_321]);
    assert_eq!(results(&on, &builder.source(COMPUTED), 1), [654_321]);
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
        TestRunner::new(proptest_config(3)).run(&[piece(), piece(), piece()], |[main, b, c]| {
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
            let by_driver = pasted.clone().source(COMPUTED);
            assert_eq!(results(&on, &pasted, 1), results(&on, &by_driver, 1));
            Ok(())
        });
    outcome.unwrap();
}

#[test]
fn a_malformed_header_in_a_skipped_branch_changes_nothing() {
    let (on, folder) = (setup(), tempfile::tempdir().unwrap());
    let wide = Vec::from_iter("\u{FEFF}int x;".encode_utf16().flat_map(u16::to_le_bytes));
    let headers: [&[u8]; 6] = [
        &wide,
        b"const char* text = R\"(\n/*\n#endif\n)\";",
        b"#ifdef OPEN\n",
        b"#else\n#define TAKEN\n",
        b"#endif\n#define TAKEN\n#if 1\n",
        b"#if 1\n#else\n#else\n#endif\n/* open",
    ];
    let source = "#if 0\n#include \"odd.h\"\n#endif\n#ifndef TAKEN\n#error skipped\n#endif";
    for header in headers {
        write(folder.path(), "odd.h", header);
        let errors = errors(&on, Program::builder(source).include_dir(folder.path()));
        assert_eq!(errors.1, ["main:5: skipped"], "{}", header.escape_ascii());
    }
}

#[test]
fn an_elif_after_a_skipped_include_has_its_own_line() {
    let on = setup();
    let build = |condition: &str| {
        let source = format!(
            "#if 0\n#include \"long.h\"\n#elif {condition}\n#error third\n#else\n#error other\n#endif"
        );
        let builder = Program::builder(&source).header("long.h", &"\n".repeat(50));
        errors(&on, builder).1
    };
    assert_eq!(build("__LINE__ == 3"), ["main:4: third"]);
    assert_eq!(build("__LINE__ != 3"), ["main:6: other"]);
    assert!(
        build("1 +")[0].starts_with("main:3: "),
        "{:?}",
        build("1 +")
    );
}

#[test]
fn guarded_headers_hit_the_cache_however_often_they_are_included() {
    let (on, folder) = (setup(), tempfile::tempdir().unwrap());
    let guarded = |name: &str, text: &str| {
        let text = format!("#ifndef {name}\n#define {name}\n{text}\n#endif\n");
        write(folder.path(), &format!("{name}.h"), text);
    };
    let each_other = String::from_iter((0..8).map(|it| format!("#include \"H{it}.h\"\n")));
    (0..7).for_each(|it| guarded(&format!("H{it}"), &each_other));
    let padding = "// One of the many lines that make this header large.\n".repeat(2000);
    for (last, body, source) in [
        ("LARGE", &padding, "#include \"LARGE.h\"\n".repeat(45)),
        ("H7", &each_other, each_other.clone()),
    ] {
        let builder = Program::builder(&source)
            .source(KERNEL)
            .include_dir(folder.path());
        let builder = builder.cache_in(folder.path().join("cache"));
        for (value, expected) in [(1, CacheUse::Miss), (1, CacheUse::Hit), (2, CacheUse::Miss)] {
            guarded(last, &format!("{body}#define VALUE {value}"));
            assert_eq!(*builder.build(&on.context).unwrap().cache_use(), expected);
        }
        assert_eq!(results(&on, &builder, 1), [2]);
    }
}

/// Returns the log of a build that must fail, and its errors.
fn errors(on: &Fixture, builder: ProgramBuilder) -> (String, Vec<String>) {
    let log = refused(builder.build(&on.context), &[]).to_string();
    let errors = errors_in(&log);
    (log, errors)
}

/// Returns the file, line and text of each error in a log.
fn errors_in(log: &str) -> Vec<String> {
    let error = |line: &str| {
        // PoCL says `error: ` before the place, and the others after it.
        let (before, after) = line.split_once("error: ")?;
        let line = format!("{}{after}", before.trim_end_matches("fatal "));
        let (place, text) = line.split_once(": ")?;
        let [_column, number, file] = place.rsplitn(3, ':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let header = file
            .rsplit(['/', '\\'])
            .next()
            .filter(|it| it.ends_with(".h"));
        Some(format!("{}:{number}: {text}", header.unwrap_or("main")))
    };
    log.lines().filter_map(error).collect()
}

/// Returns the errors of a build by C calls alone.
fn errors_of_the_driver(on: &Fixture, source: &str, folder: &Path) -> Vec<String> {
    let source = CString::new(source).unwrap();
    let options = CString::new(format!("-I {}", folder.display())).unwrap();
    // SAFETY: the handles are live, and the strings are terminated.
    unsafe {
        let (context, text) = (on.context.as_raw(), [source.as_ptr()]);
        let program = call::create_program_with_source(context, &text, ptr::null()).unwrap();
        let raw = program.as_raw();
        call::build_program(raw, &[], options.as_ptr(), None, ptr::null_mut()).unwrap_err();
        errors_in(&info::build::log(raw, on.device.as_raw()).unwrap())
    }
}

/// Nested conditionals around these includes. Each `#error` shows that its line was reached.
fn nest(includes: &'static [&'static str]) -> impl Strategy<Value = String> {
    const CONDITIONS: &[&str] = &["0", "1", "defined X", "__LINE__ % 2", "__LINE__ % 3 == 0"];
    const MALFORMED: &[&str] = &["#if 1", "#else", "#endif", "#elif 1", "#line 70", "/*"];
    let line = prop_oneof![
        16 => select(includes).prop_map(|name| format!("#include \"{name}\"")),
        16 => Just("#error reached".to_owned()),
        8 => select(&["#define X", "#undef X", "/*\n#endif\n*/", "// \\\n#else", ""][..]).prop_map(String::from),
        1 => select(MALFORMED).prop_map(String::from),
    ];
    let block = |inner: BoxedStrategy<String>| vec(inner, 1..4).prop_map(|it| it.join("\n"));
    let nested = line.prop_recursive(2, 8, 3, move |inner| {
        let branches = vec((select(CONDITIONS), block(inner.clone())), 1..4);
        (branches, prop::option::of(block(inner))).prop_map(|(branches, otherwise)| {
            let branches = branches
                .iter()
                .map(|(condition, body)| format!("if {condition}\n{body}\n"));
            let otherwise = otherwise.map_or(String::new(), |body| format!("#else\n{body}\n"));
            format!("#{}{otherwise}#endif", Vec::from_iter(branches).join("#el"))
        })
    });
    block(nested.boxed())
}

#[test]
fn nests_of_includes_and_conditionals_build_as_with_the_driver_alone() {
    let (on, folder) = (setup(), tempfile::tempdir().unwrap());
    let texts = (
        nest(&["guarded.h", "once.h", "sub/plain.h"]),
        nest(&["guarded.h", "once.h"]),
        nest(&["guarded.h", "once.h", "sub/plain.h"]),
        nest(&["../guarded.h", "last.h"]),
    );
    write(folder.path(), "sub/last.h", "\n#error last");
    // Every runtime has Clang's preprocessor, and Oclgrind's starts soonest.
    let cases = if runtime() == Runtime::Oclgrind {
        100
    } else {
        8
    };
    let pasted = Cell::new(0);
    let outcome =
        TestRunner::new(proptest_config(cases)).run(&texts, |(main, guarded, once, plain)| {
            let guarded = format!("#ifndef G\n#define G\n{guarded}\n#endif");
            write(folder.path(), "guarded.h", guarded);
            write(folder.path(), "once.h", format!("#pragma once\n{once}"));
            write(folder.path(), "sub/plain.h", plain);
            let source = format!("#error first\n{main}\n#error end\n");
            let (log, ours) = errors(&on, Program::builder(&source).include_dir(folder.path()));
            prop_assert_eq!(&ours[0], "main:1: first");
            prop_assert_eq!(&ours, &errors_of_the_driver(&on, &source, folder.path()));
            pasted.set(
                pasted.get() + u32::from(log.contains(".h:") && !log.contains("included from")),
            );
            Ok(())
        });
    outcome.unwrap();
    assert!(
        pasted.get() >= cases / 20,
        "too much was left to the driver"
    );
}
