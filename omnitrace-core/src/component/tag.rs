//! timemory's tags.

macro_rules! tags {
    ($($group:literal { $($tag:ident = $name:literal,)+ })+) => {
        /// A group of components, under timemory's name: a project, a device, a category, a third-party library or
        /// an operating system. In the settings it is written with or without its kind.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Tag {
            $($(#[doc = concat!("`", $group, "::", $name, "`")] $tag,)+)+
        }

        impl Tag {
            /// Its name with its kind.
            pub(crate) fn path(self) -> &'static str {
                match self {
                    $($(Self::$tag => concat!($group, "::", $name),)+)+
                }
            }
        }
    };
}

tags! {
    "project" {
        Timemory = "timemory", Omnitrace = "omnitrace", Python = "python", Kokkosp = "kokkosp",
    }
    "device" {
        Cpu = "cpu", Gpu = "gpu",
    }
    "category" {
        Debugger = "debugger", Decorator = "decorator", External = "external", Io = "io", Logger = "logger",
        HardwareCounter = "hardware_counter", Memory = "memory", ResourceUsage = "resource_usage",
        Timing = "timing", Visualization = "visualization",
    }
    "tpls" {
        Allinea = "allinea", Caliper = "caliper", Craypat = "craypat", Gotcha = "gotcha",
        Gperftools = "gperftools", Intel = "intel", Likwid = "likwid", Nvidia = "nvidia", Openmp = "openmp",
        Rocm = "rocm", Papi = "papi", Tau = "tau",
    }
    "os" {
        Agnostic = "agnostic", SupportsUnix = "supports_unix", SupportsLinux = "supports_linux",
        SupportsDarwin = "supports_darwin", SupportsWindows = "supports_windows",
    }
}
