"""perldoc formats a long page, again and again. Each run lasts under a second."""
from language import Program


def programs(folder):
    return [Program("perldoc", "while :; do /usr/bin/perldoc -U -T -o man perlfunc; done",
                    function=r" \([^()]*(\.p[lm]|perldoc)\)$", interpreter="^Perl_runops_standard$")]
