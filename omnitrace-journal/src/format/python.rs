//! Frames of Python code.
//!
//! Such a [`Frame`] has a function as its module, and the line that was running as its address. The function's name is
//! of the category [`CATEGORY`], and its origin has the file and the first line. One without an origin stands for
//! frames that could not be read.

use super::function::Function;
use super::name::Name;
use super::record::Frame;

/// The category of the names that are the modules of Python frames.
pub const CATEGORY: &str = "python_code";

/// The function at a frame whose module has this name. Its own name says where it is defined, since a program has
/// many that are called `forward` or `<module>`.
pub fn function(frame: Frame, module: &Name) -> Function {
    let Some(origin) = &module.origin else { return Function::named(module.text.to_string()) };
    let file_name = origin.file.rsplit('/').next().unwrap_or_default();
    Function {
        name: format!("{} ({file_name}:{})", module.text, origin.line),
        is_named: true,
        file: origin.file.clone(),
        line: frame.address() as u32,
    }
}

/// Whether a source file is the user's: not of an installed package, not of the standard library, and not generated.
pub fn is_own_file(path: &str) -> bool {
    let is_foreign = |(above, folder): (&str, &str)| {
        matches!(folder, "site-packages" | "dist-packages")
            || matches!(above, "lib" | "lib64") && folder.starts_with("python3.")
            || folder.starts_with("torchinductor_")
    };
    let folders = || path.rsplit_once('/').unwrap_or_default().0.split('/');
    let is_generated = path.starts_with('<') && path != "<stdin>";
    !path.is_empty() && !is_generated && !folders().zip(folders().skip(1)).any(is_foreign)
}

#[cfg(test)]
mod tests {
    use super::is_own_file;

    #[test]
    fn only_what_the_user_has_written_is_their_own() {
        for path in ["/home/a/train.py", "train.py", "<stdin>", "/src/python3.12/a.py", "/a/lib/python3.py"] {
            assert!(is_own_file(path), "{path}");
        }
        for path in [
            "/home/a/.venv/lib/python3.12/site-packages/torch/optim/sgd.py",
            "/usr/lib/python3/dist-packages/yaml/loader.py",
            "/usr/lib64/python3.11/threading.py",
            "/tmp/torchinductor_a/xy/cxy.py",
            "<frozen importlib._bootstrap>",
            "",
        ] {
            assert!(!is_own_file(path), "{path}");
        }
    }
}
