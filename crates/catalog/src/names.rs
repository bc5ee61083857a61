//! A kernel's name, as users read it and match it.

use std::sync::LazyLock;

use profile::{without_parameters, without_template_arguments};
use regex::Regex;

/// With its parameters' types, and without the hashes that differ from one build to the next. A name
/// that is not mangled only loses those.
pub fn demangle(symbol: &str) -> String {
    let symbol = without_static_prefix(symbol).unwrap_or(symbol);
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let name = parsed.and_then(|it| it.demangle(&options).ok());
    HASHES.replace_all(name.as_deref().unwrap_or(symbol), "").into_owned()
}

/// Numba's tags, and the namespace that nvcc makes up for what is static in one file.
static HASHES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[abi:[^\]]*\]|_INTERNAL_[0-9a-f]{8}_[0-9A-Za-z_]+::").expect("it is valid")
});

/// Under `-rdc`, a kernel that is local to its file is `__nv_static_N_`, N bytes that identify the
/// file, `_`, and its own symbol.
fn without_static_prefix(symbol: &str) -> Option<&str> {
    let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
    rest.get(length.parse().ok()?..)?.strip_prefix('_')
}

/// What `--kernel-name` means everywhere: the pattern is found in the kernel's name, with or without
/// its template arguments and parameters, or in its symbol.
pub fn is_named(name: &str, symbol: &str, pattern: &Regex) -> bool {
    let bare = without_template_arguments(without_parameters(name));
    [bare, without_parameters(name), name, symbol].iter().any(|name| pattern.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_in_the_source() {
        assert_eq!(demangle("_Z4scanILi128EEvPKj"), "scan<128>(unsigned int const*)");
        assert_eq!(demangle("_ZN8__main__4stepB2v1B3cw5Ei"), "__main__::step(int)");
        assert_eq!(demangle("f"), "f");
    }

    #[test]
    fn a_pattern_may_leave_out_template_arguments_and_parameters() {
        let name = "(anonymous namespace)::k<Pair<int> >(int (*)(int))";
        let matches = |pattern| is_named(name, "_ZN1kE", &Regex::new(pattern).unwrap());
        assert!(["::k$", "k<.*>$", r"\(int \(", "^_ZN1k"].into_iter().all(matches));
        assert!(!["^k$", "^$", "Pair$"].into_iter().any(matches));
    }

    #[test]
    fn names_lose_the_hash_of_their_file() {
        let prefix = "__nv_static_25__1befcd69_4_k_cu_9ddd3402_";
        assert_eq!(demangle(&format!("{prefix}_Z4stepPf")), "step(float*)");
        let unnamed = format!("{prefix}_ZN36_GLOBAL__N__1befcd69_4_k_cu_9ddd34024stepEPf");
        assert_eq!(demangle(&unnamed), "(anonymous namespace)::step(float*)");
        let lambda = demangle("_Z3mapIZN34_INTERNAL_1befcd69_4_k_cu_9ddd34024hostEvEUlvE_EvT_");
        assert!(lambda.starts_with("map<host()::") && !lambda.contains("1befcd69"), "{lambda}");
    }
}
