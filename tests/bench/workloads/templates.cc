// A few seconds of work for a C++ compiler.
#include <map>
#include <regex>
#include <string>

std::map<std::string, int> count_words(const std::string &text)
{
	std::map<std::string, int> counts;
	const std::regex word("\\w+");
	for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match)
		counts[match->str()]++;
	return counts;
}
