/* work SIZE: a workload for the oracle, with the standard library's templates and exceptions. */
#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <regex>
#include <sstream>

struct Check {
	virtual ~Check() = default;
	virtual long run(const std::string &text) const = 0;
};

struct Number : Check {
	long run(const std::string &text) const override
	{
		return std::stol(text);
	}
};

struct Length : Check {
	std::function<long(const std::string &)> measure = &std::string::size;

	long run(const std::string &text) const override
	{
		return measure(text);
	}
};

int main(int, char **arguments)
{
	std::vector<std::shared_ptr<Check>> checks = { std::make_shared<Number>(),
						       std::make_shared<Length>() };
	const std::regex pattern("([a-z]*)([0-9]+)");
	std::map<std::string, long> results;
	std::vector<long> values;

	for (int i = 0; i < std::stoi(arguments[1]); i++) {
		std::ostringstream text;
		std::smatch match;

		text << (i % 3 ? "" : "word") << i * 7919 % 1009;

		std::string word = text.str();

		try {
			values.push_back(checks[i % 2]->run(word));
		} catch (const std::invalid_argument &) {
			if (std::regex_match(word, match, pattern))
				results[match[1]] += match.length(2);
		}
	}
	std::stable_sort(values.begin(), values.end(), std::greater<>());
	std::cout << values.size() << ' ' << values[0] << ' ' << results["word"] << '\n';
}
