// For programs whose forms work on whole tiles. Each case prints a digest of its results, or, given
// the start of its name, every word of them.
#pragma once
#include <cstring>
#include <string>
#include "../../corpus/corpus.h"

inline const char* wanted_case;

inline bool is_wanted(const std::string& name) { return !wanted_case || name.rfind(wanted_case, 0) == 0; }

inline void report(const std::string& name, const std::vector<uint32_t>& words) {
  printf("%08x %s\n", uint32_t(digest(words) >> 32), name.c_str());
  if (!wanted_case) return;
  for (size_t at = 0; at < words.size(); at++) printf(at % 8 == 7 ? " %08x\n" : " %08x", words[at]);
}

inline std::string labelled(const char* label, long long number) { return " " + (label + std::to_string(number)); }
