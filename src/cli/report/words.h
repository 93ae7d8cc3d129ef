#pragma once

#include "cli/report/report.h"

#include <map>

// The explanations that the text and the page share.
namespace margin::cli {

// The meaning of each label, outcome and figure, as a phrase.
const std::map<std::string, std::string> &glossary();

// What the server's mode is, and whether sessions depart from it.
std::string mode_words(const Report &report);

// Which statements --limit and --changed left out. Empty if none.
std::string cut_words(const Report &report);

} // namespace margin::cli
