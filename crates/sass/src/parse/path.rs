//! Paths as nvcc writes them into line information.

/// Reads `\303\251` as `é`. ptxas takes the last backslash of such a path for the end of the folder,
/// so that one escape comes out as `/251`. A path that this does not make text of stays as it is.
pub(super) fn unescape_path(written: &str) -> String {
    let (mut rest, mut path) = (written.as_bytes(), Vec::new());
    while let [first, after @ ..] = rest {
        let escapes = *first == b'\\' || (*first == b'/' && str::from_utf8(&path).is_err());
        let digits =
            after.get(..3).filter(|_| escapes).and_then(|digits| str::from_utf8(digits).ok());
        let escaped = digits
            .and_then(|digits| u8::from_str_radix(digits, 8).ok())
            .filter(|byte| !byte.is_ascii());
        path.push(escaped.unwrap_or(*first));
        rest = if escaped.is_some() { &after[3..] } else { after };
    }
    String::from_utf8(path).unwrap_or_else(|_| written.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accents_are_restored_and_other_paths_kept() {
        assert_eq!(unescape_path(r"/\303\251/251/\346\227\245\346\234/254.cu"), "/é/251/日本.cu");
        for path in [r"C:\code\101\a.cu", r"C:\301\a.cu", "/é/251.cu"] {
            assert_eq!(unescape_path(path), path);
        }
    }
}
