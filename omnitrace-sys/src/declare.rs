//! How libraries and their layouts are declared.

/// Declares `Api`, a library's functions, and `api()`, which loads it once. Those after `optional` may be missing.
macro_rules! library {
    ($library:expr; $(fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)+
        $(optional $(fn $extra:ident($($extra_argument:ty),*) -> $extra_result:ty;)+)?) => {
        pub const LIBRARY: $crate::loader::Library = $library;

        #[derive(Debug)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)+
            $($(pub $extra: Option<unsafe extern "C" fn($($extra_argument),*) -> $extra_result>,)+)?
        }

        static API: std::sync::OnceLock<Api> = std::sync::OnceLock::new();

        /// The functions, or why they could not be had at first.
        #[inline]
        pub fn api() -> Result<&'static Api, String> {
            static FAILURE: std::sync::OnceLock<String> = std::sync::OnceLock::new();
            match (API.get(), FAILURE.get()) {
                (Some(api), _) => Ok(api),
                (None, Some(reason)) => Err(reason.clone()),
                _ => look_again().inspect_err(|reason| _ = FAILURE.set(reason.clone())),
            }
        }

        /// The functions, if they have been loaded.
        #[inline(always)]
        pub fn loaded() -> Option<&'static Api> {
            API.get()
        }

        /// The same as `api`, but a search that has failed is repeated.
        pub fn look_again() -> Result<&'static Api, String> {
            // Loading waits for the dynamic loader, so no lock of ours is held meanwhile.
            if API.get().is_none() {
                let library = LIBRARY.load()?;
                // SAFETY: the types are those that the vendor's header declares.
                let api = unsafe {
                    Api {
                        $($name: library.function(stringify!($name))?,)+
                        $($($extra: library.function(stringify!($extra)).ok(),)+)?
                    }
                };
                API.set(api).ok();
            }
            Ok(API.wait())
        }
    };
}

/// Declares constants and structures, and `assumptions()`: C expressions, each with the value that it must have.
///
/// A field that starts with `_` only takes room. One that C reaches by another path gives it after `as`.
macro_rules! layout {
    ($(const $constant:ident: $type:ty = $value:expr;)*
     $(struct $name:ident $(= $c_name:literal)? $(, $whole:literal bytes)? { $($field:ident $(as $path:literal)?: $field_type:ty,)+ })*) => {
        $(pub const $constant: $type = $value;)*
        $(
            #[derive(Clone, Copy, Debug)]
            #[repr(C)]
            pub struct $name { $(pub $field: $field_type,)+ }
        )*

        pub fn assumptions() -> Vec<(String, i64)> {
            let mut all: Vec<(String, i64)> = Vec::new();
            all.extend([$((stringify!($constant).into(), $constant as i64)),*]);
            $(
                let name = [$($c_name,)? stringify!($name)][0];
                $(all.push((format!("sizeof({name})"), $whole)); const _: () = assert!(size_of::<$name>() == $whole);)?
                for (field, offset, size) in [$((
                    [$($path,)? stringify!($field)][0],
                    std::mem::offset_of!($name, $field),
                    size_of::<$field_type>(),
                )),+] {
                    if !field.starts_with('_') {
                        all.push((format!("offsetof({name}, {field})"), offset as i64));
                        all.push((format!("sizeof((({name} *)0)->{field})"), size as i64));
                    }
                }
            )*
            all
        }
    };
}
