#!/usr/bin/env bats
# Completion, by pressing Tab in a real bash.

load ../harness
load ../terminal

setup() {
	harness_setup
	local library=/usr/share/bash-completion/bash_completion
	[[ -e $library ]] || cannot_run "bash-completion is not installed"
	printf 'source %q\n' $library "$SOURCE_ROOT"/completion/{profctl,profd} >rc
	echo "PS1='> ' HISTFILE= PATH=$(printf %q "$PATH"); bind 'set show-all-if-ambiguous on'" >>rc
	open_terminal 120 30 'INPUTRC=/dev/null bash --noprofile --rcfile rc -i'
	shows '^>'
}

teardown() {
	close_terminal
	harness_teardown
}

# tab TYPED REGEX: what the screen then shows.
tab() {
	press C-u C-l
	shows '\A>\n+\z'
	press -l "$1"
	press Tab
	shows "$2"
}

@test "profctl's verbs and options" {
	tab 'profctl do' '^> profctl doctor$'
	tab 'profctl --socket x anno' ' x annotate$'
	tab 'profctl --fleet x time' ' x timeline$'
	tab 'profctl --fleet x top --by unit,ho' ' unit,host$'
	tab 'profctl help fl' ' flamegraph$'
	tab 'profctl top --fol' ' --follow$'
	tab 'profctl top -f --inte' ' --interval$'
	tab 'profctl status --' '^--help +--json +--prometheus +--socket$'
}

@test "profctl's values" {
	touch 'last night.profd'
	tab 'profctl top -i la' ' last\\ night.profd$'
	tab 'profctl top --by unit,fu' ' unit,function$'
	tab 'profctl query --by=container_' ' --by=container_name$'
	tab 'profctl export --format fo' ' folded$'
	tab 'profctl top -e heap-l' ' heap-live$'
	tab 'profctl record -e upr' ' uprobe:$'
	tab 'profctl top --sort t' ' total$'
	tab 'profctl top --frames p' ' program$'
	tab 'profctl top -S ye' ' yesterday$'
	tab 'profctl record -o x -- profct' ' -- profctl$'
}

@test "a process's name is completed as one quoted word" {
	# shellcheck disable=SC2016
	local name='zq$(>hit) x'
	cp "$(command -v sleep)" "$name"
	"./$name" 60 3>&- &
	wait_for grep -q zq /proc/$!/comm
	tab 'profctl top --comm zq' ' zq\\\$\\\(\\>hit\\\)\\ x$'
	kill $!
	[[ ! -e hit ]]
}

@test "profd's options and values" {
	mkdir store
	touch stone
	tab 'profd --allow' ' --allow-unsafe-kernel$'
	tab 'profd --unwinder v' ' verify$'
	tab 'profd --recording --state-dir sto' ' store/$'
}
