//! The on-disk program cache, on a real runtime.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{self, Child, Stdio},
};

use cl_hl::{Buffer, CacheUse, Context, Program, ProgramBuilder, Queue};
use cl_tests::{Feature, Fixture, offers, refused, setup};
use tempfile::TempDir;

const KERNEL: &str = "kernel void f(global int* out) { *out = VALUE; }\n";

/// A folder for sources, with a cache that does not exist yet.
struct Bench {
    on: Fixture,
    root: TempDir,
}

impl Bench {
    fn new() -> Self {
        let (on, root) = (setup(), tempfile::tempdir().unwrap());
        Self { on, root }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn run(&self, builder: &ProgramBuilder) -> (i32, CacheUse) {
        run(
            &self.on.context,
            &builder.clone().cache_in(self.path("cache")),
        )
    }

    #[track_caller]
    fn assert_bypassed(&self, builder: &ProgramBuilder, value: i32, word: &str) {
        match self.run(builder) {
            (result, CacheUse::Bypassed(why)) if result == value && why.contains(word) => {}
            other => panic!("expected {value}, bypassed for {word:?}, not {other:?}"),
        }
    }

    fn entries(&self) -> Vec<PathBuf> {
        entries(&self.path("cache"))
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).into_iter().flatten();
    listed.map(|entry| entry.unwrap().path()).collect()
}

fn run(context: &Context, builder: &ProgramBuilder) -> (i32, CacheUse) {
    let (program, queue) = (
        builder.build(context).unwrap(),
        Queue::new(context).unwrap(),
    );
    let mut out = Buffer::<i32>::zeroed(&queue, 1).unwrap();
    let mut f = program.kernel("f").unwrap();
    // SAFETY: the one work-item writes the one element.
    unsafe { f.launch(&queue, 1, (&mut out,)) }.unwrap();
    (
        queue.read_to_vec(&out).unwrap()[0],
        program.cache_use().clone(),
    )
}

fn giving(value: i32) -> ProgramBuilder {
    Program::builder(KERNEL).define("VALUE", value)
}

#[test]
fn a_hit_keeps_argument_checks_and_warnings() {
    let bench = Bench::new();
    let builder = giving(7).source(&crate::never_built("#warning mind the gap"));
    assert_eq!(bench.run(&builder), (7, CacheUse::Miss));
    assert_eq!(bench.run(&builder), (7, CacheUse::Hit));

    let Fixture { context, queue, .. } = &bench.on;
    let program = builder
        .cache_in(bench.path("cache"))
        .build(context)
        .unwrap();
    assert_eq!(*program.cache_use(), CacheUse::Hit);
    let logs = program.logs().unwrap();
    if offers(Feature::BuildWarnings, !logs.is_empty()) {
        assert!(logs[0].1.contains("mind the gap"));
    }
    let mut floats = Buffer::<f32>::zeroed(queue, 1).unwrap();
    // SAFETY: the one work-item would write four bytes.
    let launched = unsafe {
        program
            .kernel("f")
            .unwrap()
            .launch(queue, 1, (&mut floats,))
    };
    refused(launched, &["`out`", "int*", "f32"]);
}

#[test]
fn a_hit_has_the_source_of_a_miss() {
    let bench = Bench::new();
    let builder = giving(1)
        .source("#include \"a.h\"")
        .header("a.h", "// from a header");
    let builder = builder.cache_in(bench.path("cache"));
    let [miss, hit] = [(); 2].map(|()| builder.build(&bench.on.context).unwrap());
    assert_eq!(
        [miss.cache_use(), hit.cache_use()],
        [&CacheUse::Miss, &CacheUse::Hit]
    );
    assert_eq!(hit.source().unwrap(), miss.source().unwrap());
    assert!(hit.source().unwrap().contains("// from a header"));
}

#[cfg(target_os = "linux")]
#[test]
fn each_entry_is_written_by_its_build_with_no_thread() {
    cl_tests::child::run(&[], || {
        let bench = Bench::new();
        let threads = || fs::read_dir("/proc/self/task").unwrap().count();
        let build = |value| {
            let builder = giving(value).cache_in(bench.path("cache"));
            builder.build(&bench.on.context).unwrap()
        };
        let mut programs = vec![build(1)];
        let before = threads();
        for value in 2..=3 {
            programs.push(build(value));
            assert_eq!(bench.entries().len(), programs.len());
        }
        assert!(threads() <= before, "{before} threads became {}", threads());
    });
}

#[test]
fn a_changed_option_or_define_rebuilds() {
    let bench = Bench::new();
    let with = |option: &str, b: i32| {
        let builder = Program::builder(KERNEL).define("VALUE", "A + B");
        builder.options(option).define("B", b)
    };
    assert_eq!(bench.run(&with("-D A=1", 10)), (11, CacheUse::Miss));
    assert_eq!(bench.run(&with("-D A=2", 10)), (12, CacheUse::Miss));
    assert_eq!(bench.run(&with("-D A=1", 20)), (21, CacheUse::Miss));
    assert_eq!(bench.run(&with("-D A=1", 10)), (11, CacheUse::Hit));
}

#[test]
fn a_changed_or_shadowed_include_rebuilds() {
    let bench = Bench::new();
    let host_only = "#ifdef __cplusplus\n#include <absent.h>\n#endif";
    bench.write(
        "src/main.cl",
        &format!("{host_only}\n#include \"near.h\"\n{KERNEL}"),
    );
    bench.write("src/near.h", "#include <far.h>");
    bench.write("late/far.h", "#define VALUE 1");
    let builder = Program::file(bench.path("src/main.cl"))
        .include_dir(bench.path("early"))
        .options(&format!("-I\"{}\"", bench.path("late").display()));
    assert_eq!(bench.run(&builder), (1, CacheUse::Miss));
    assert_eq!(bench.run(&builder), (1, CacheUse::Hit));
    for (name, value) in [("late/far.h", 2), ("early/far.h", 3), ("src/near.h", 4)] {
        bench.write(name, &format!("#define VALUE {value}"));
        assert_eq!(bench.run(&builder), (value, CacheUse::Miss), "{name}");
    }
}

#[test]
fn what_cannot_be_keyed_is_not_cached() {
    let bench = Bench::new();
    bench.write("choice.h", "#define VALUE 1");
    let computed = Program::builder("#include CHOICE").source(KERNEL);
    let computed = computed
        .define_string("CHOICE", "choice.h")
        .include_dir(bench.path(""));
    bench.assert_bypassed(&computed, 1, "included");

    let kernel = || Program::builder(KERNEL);
    bench.assert_bypassed(&kernel().define("VALUE", "sizeof __DATE__"), 12, "time");
    bench.assert_bypassed(&kernel().options("-D VALUE=sizeof(__TIME__)"), 9, "time");
    let pasting = kernel().define("JOIN(a, b)", "a ## b");
    let pasted = pasting.clone().define("VALUE", "sizeof JOIN(__TI, ME__)");
    bench.assert_bypassed(&pasted, 9, "time");
    bench.assert_bypassed(&pasted.options(crate::for_this_build("-w")), 9, "time");
    assert!(bench.entries().is_empty());

    let harmless = pasting.define("VALUE", "JOIN(1, 2) /* __TIME__ */");
    assert_eq!(bench.run(&harmless).1, CacheUse::Miss);
    assert_eq!(bench.run(&harmless).1, CacheUse::Hit);
}

#[test]
fn a_damaged_or_misplaced_entry_is_rebuilt() {
    let bench = Bench::new();
    bench.run(&giving(1));
    let [entry] = &bench.entries()[..] else {
        panic!("one program has one entry")
    };
    let whole = fs::read(entry).unwrap();
    bench.run(&giving(2));
    let other = bench.entries().into_iter().find(|path| path != entry);
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 4;
    for damaged in [
        &whole[..whole.len() / 2],
        &flipped,
        &fs::read(other.unwrap()).unwrap(),
    ] {
        fs::write(entry, damaged).unwrap();
        assert_eq!(bench.run(&giving(1)), (1, CacheUse::Miss));
    }
    assert_eq!(bench.run(&giving(1)), (1, CacheUse::Hit));
}

#[test]
fn the_entry_used_longest_ago_makes_room() {
    let bench = Bench::new();
    bench.run(&giving(1));
    let size = fs::metadata(&bench.entries()[0]).unwrap().len();
    let limited = |value| giving(value).cache_limit(size * 5 / 2);
    bench.run(&limited(2));
    bench.write("cache/notes.txt", "not an entry");
    for path in bench.entries() {
        let file = fs::File::options().write(true).open(path).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    assert_eq!(bench.run(&limited(1)), (1, CacheUse::Hit));
    assert_eq!(bench.run(&limited(3)), (3, CacheUse::Miss));
    assert_eq!(bench.entries().len(), 3);
    assert!(bench.path("cache/notes.txt").exists());
    assert_eq!(bench.run(&limited(1)), (1, CacheUse::Hit));
    // An entry that could never fit evicts nothing.
    assert_eq!(bench.run(&giving(2).cache_limit(10)).0, 2);
    assert_eq!(bench.entries().len(), 3);
}

#[test]
fn a_broken_cache_does_not_fail_the_build() {
    let bench = Bench::new();
    bench.write("cache", "a file, where a folder should be");
    bench.assert_bypassed(&giving(1), 1, "cache");
    fs::remove_file(bench.path("cache")).unwrap();
    bench.run(&giving(1));
    let entry = bench.entries().remove(0);
    fs::remove_file(&entry).unwrap();
    fs::create_dir(&entry).unwrap();
    assert_eq!(bench.run(&giving(1)).0, 1);
    assert_eq!(bench.entries(), [entry]);
}

#[cfg(unix)]
#[test]
fn only_what_is_private_is_trusted() {
    use std::os::unix::fs::PermissionsExt;
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let set_mode =
        |path: &Path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    let bench = Bench::new();
    bench.run(&giving(1));
    let (folder, entry) = (bench.path("cache"), bench.entries().remove(0));
    assert_eq!((mode(&folder), mode(&entry)), (0o700, 0o600));

    set_mode(&entry, 0o666);
    assert_eq!(bench.run(&giving(1)), (1, CacheUse::Miss));
    assert_eq!(mode(&entry), 0o600);
    set_mode(&folder, 0o770);
    bench.assert_bypassed(&giving(1), 1, "other users");
    set_mode(&folder, 0o500);
    assert_eq!(bench.run(&giving(1)), (1, CacheUse::Hit));
    assert_eq!(bench.run(&giving(2)).0, 2);
    set_mode(&folder, 0o700);
}

/// Holds what a child process expects of the cache.
const EXPECTED: &str = "CL_TEST_CACHE_USE";

#[test]
fn short_lived_processes_share_an_entry() {
    if let Ok(expected) = env::var(EXPECTED) {
        let on = setup();
        let (value, cache_use) = run(&on.context, &giving(1).cached());
        assert_eq!(value, 1);
        assert!(cache_use.to_string().contains(&expected), "{cache_use}");
        // Everything is still alive.
        process::exit(0);
    }
    let home = tempfile::tempdir().unwrap();
    let start = |expected| {
        let mut command = cl_tests::child::command();
        command.envs(["XDG_CACHE_HOME", "HOME", "LOCALAPPDATA"].map(|name| (name, home.path())));
        command
            .env(EXPECTED, expected)
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let succeeds = |mut child: Child| assert!(child.wait().unwrap().success());
    [start(""), start("")].into_iter().for_each(succeeds);
    if !cfg!(target_vendor = "apple") {
        assert_eq!(entries(&home.path().join("cl-hl")).len(), 1);
    }
    succeeds(start("hit"));
}
