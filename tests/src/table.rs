//! The runtimes that tests run on, and what each must offer. xtask compiles this file too.

/// Names the runtime under test; unset means the system's device.
pub(crate) const RUNTIME_VARIABLE: &str = "CL_TEST_RUNTIME";

/// Names the file to which tests append lines of `runtime`, `feature`, `ran` or `absent`, and the
/// test's name, separated by tabs.
pub(crate) const RECORD_VARIABLE: &str = "CL_TEST_RECORD";

/// Holds the process ids of the two PoCL-Remote servers, in device order, separated by a space.
pub(crate) const SERVERS_VARIABLE: &str = "CL_TEST_SERVER_PIDS";

macro_rules! runtimes {
    ($($runtime:ident $name:literal $about:literal,)*) => {
        /// An OpenCL implementation that the tests know.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Runtime {
            $(#[doc = $about] $runtime,)*
        }

        impl Runtime {
            /// Every runtime.
            pub const ALL: &[Self] = &[$(Self::$runtime),*];

            /// The name used on the command line and in the environment.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$runtime => $name,)*
                }
            }
        }
    };
}

runtimes! {
    Pocl "pocl" "The distribution's PoCL.",
    Intel "intel" "Intel's CPU runtime.",
    Pocl7 "pocl7" "PoCL 7.",
    Oclgrind "oclgrind" "The Oclgrind simulator.",
    Rusticl "rusticl" "Mesa's Rusticl on llvmpipe.",
    Windows "windows" "Intel's CPU runtime for Windows, under Wine.",
    Nvidia "nvidia" "NVIDIA's driver.",
    Remote "remote" "Two PoCL-Remote servers.",
    System "system" "Whatever the machine has; nothing is expected of it.",
}

impl std::str::FromStr for Runtime {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|runtime| runtime.name() == name);
        found.copied().ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|runtime| runtime.name()).collect();
            format!(
                "no runtime is named {name:?}; there are {}",
                known.join(", ")
            )
        })
    }
}

macro_rules! features {
    ($($feature:ident $title:literal [$($runtime:ident)*],)*) => {
        /// Something that only some runtimes can do.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Feature {
            $(#[doc = $title] $feature,)*
        }

        impl Feature {
            /// Every feature.
            pub const ALL: &[Self] = &[$(Self::$feature),*];

            /// The name in records and in the table of features.
            pub fn title(self) -> &'static str {
                match self {
                    $(Self::$feature => $title,)*
                }
            }

            /// Tells whether `runtime` must offer this feature, and so whether its tests must run there.
            pub fn expected_on(self, runtime: Runtime) -> bool {
                match self {
                    $(Self::$feature => [$(Runtime::$runtime),*].contains(&runtime),)*
                }
            }
        }
    };
}

features! {
    Pipes "Pipes" [Intel Windows],
    Images "Images" [Pocl Intel Pocl7 Oclgrind Rusticl Windows Nvidia],
    ImagesOverBuffers2d "2D images over buffers" [Intel Windows],
    CoarseSvm "Coarse-grained SVM" [Pocl Intel Pocl7 Windows Nvidia],
    FineSvm "Fine-grained SVM" [Pocl Intel Pocl7 Windows],
    Usm "Unified shared memory" [Intel Pocl7 Windows],
    SpirV "SPIR-V" [Intel Pocl7 Windows],
    LinkErrors "An error for a function linked twice" [Pocl Intel Pocl7 Windows Nvidia],
    BuildWarnings "Warnings from a build that succeeds" [Pocl Intel Pocl7 Oclgrind Windows Nvidia],
    SubGroups "Sub-group queries" [Intel Pocl7 Windows],
    SuggestedLocalSize "Suggested local size" [Intel Windows],
    CommandBuffers "Command buffers" [Intel Pocl7 Windows],
    MutableDispatch "Mutable dispatch" [Intel Pocl7 Windows],
    Semaphores "Semaphores" [Nvidia],
    SemaphoreExport "Exporting semaphores" [],
    ExternalMemory "External memory" [Nvidia],
    GlSharing "GL sharing" [],
    SubDevices "Sub-devices" [Pocl Intel Pocl7 Windows],
    DeviceQueues "On-device queues" [Intel Windows],
    OutOfOrder "Out-of-order queues" [Pocl Intel Pocl7 Windows Nvidia],
    Timing "Real times in profiles" [Pocl Intel Pocl7 Oclgrind Windows Nvidia],
    Doubles "Double precision" [Pocl Intel Pocl7 Oclgrind Windows Nvidia],
    Simulation "Simulating other devices' limits" [Oclgrind],
    LongBuffers "Buffers of over 2^32 elements" [Nvidia],
    UserEventFlush "Flushing behind an open user event" [Pocl Intel Pocl7 Rusticl Windows Nvidia],
    ThreadedLaunch "Launching from several threads" [Pocl Intel Pocl7 Rusticl Windows Nvidia],
}
