# Each argument names a scene, which reaches spin() in a way of its own for some CPU time.
use strict;
use warnings;
no warnings 'recursion';
use utf8;
use List::Util 'first';
use Sub::Util 'set_subname';
use Time::HiRes qw(clock_gettime CLOCK_THREAD_CPUTIME_ID);

sub spin {
	my $sum = 0;
	for my $i (1 .. $_[0] // 10000) {
		$sum = ($sum * 31 + $i) % 1000003;    # the sum
		$sum = ($sum * 17 + $i) % 1000033;    # the other sum
	}
	return 0;
}

sub repeat {
	my ($code, $seconds) = @_;
	my $end = clock_gettime(CLOCK_THREAD_CPUTIME_ID) + ($seconds // 0.05);
	$code->() while clock_gettime(CLOCK_THREAD_CPUTIME_ID) < $end;
}

package Shop::Cart {
	use overload '+' => \&add;
	sub total { main::spin() + 1 }
	sub add { main::spin() + 1 }
}

package Shop::Lease {
	sub DESTROY { main::spin() }
}

# profd must have seen the process before a scene counts.
sub warm_up { repeat(sub { my $n = 0; $n++ while $n < 10000 }, 0.3) }

sub buy { my $cart = bless {}, 'Shop::Cart'; eval { $cart->total } for 1 }
sub plain { repeat(\&buy) }

sub add_up { my $sum = bless({}, 'Shop::Cart') + 1 }
sub overloaded { repeat(\&add_up) }

sub release { my $lease = bless {}, 'Shop::Lease'; undef $lease; 1 }
sub destroyed { repeat(\&release) }

sub by_weight { spin() }
sub sort_by_block { my @sorted = sort { spin() } 1, 2 }
sub sort_by_name { my @sorted = sort by_weight 1, 2 }
sub sorted { repeat($_) for \&sort_by_block, \&sort_by_name }

sub is_wanted { spin() }
sub find { &first(\&is_wanted, 1, 2) }
sub through_c { repeat(\&find) }

# After an eval in a callback, the evaluation function is called twice for one run.
sub after_block { eval { die }; find() }
sub after_string { eval '1'; find() }
sub guard_block { &first(\&after_block, 1) }
sub guard_string { &first(\&after_string, 1) }
sub caught { repeat($_) for \&guard_block, \&guard_string }

sub match { 'a' =~ /a(?{ spin() })/ }
sub pattern { repeat(\&match) }

sub evaluate { eval 'spin(); 1' or die }
sub evaluated { repeat(\&evaluate) }

sub required {
	my %files = (
		'Outer.pm' => "use Inner;\nmain::repeat(\\&main::spin);\n1",
		'Inner.pm' => "BEGIN { main::repeat(\\&main::spin) }\n1");
	for (keys %files) {
		open my $file, '>', $_ or die;
		print $file $files{$_};
	}
	local @INC = '.';
	require Outer;
}

sub 计算 { spin() }
sub café { 计算() }

sub names {
	my sub hidden { spin() }
	repeat(\&café);
	repeat(\&hidden);
	repeat(sub { spin() });    # anonymous
	repeat(set_subname('Shop::renamed', sub { spin() }));
}

sub on_signal { spin() }
sub interrupt { kill 'USR1', $$; 1 }
sub signalled { local $SIG{USR1} = \&on_signal; repeat(\&interrupt) }

format REPORT =
@<<
spin()
.
sub report { write REPORT }
sub formatted { open REPORT, '>', '/dev/null'; repeat(\&report) }

sub deferred {
	eval 'use feature "defer"; no warnings; sub leave { defer { spin() } 1 } 1' and repeat(\&leave);
}

sub descend { $_[0] ? descend($_[0] - 1) : spin(100000) }
sub deep { repeat(sub { descend(900) }) }
sub too_deep { repeat(sub { descend(2000) }) }

# Each takes the memory of the one before.
sub reused {
	for my $letter ('a' .. 'h') {
		eval "sub mark_$letter { spin() }";
	}
	for my $letter ('a' .. 'h') {
		repeat(eval "sub made_$letter { mark_$letter() } \\&made_$letter", 0.01);
		delete $main::{"made_$letter"};
	}
}

sub east { repeat(\&spin) }
sub west { repeat(\&spin) }

sub threaded {
	require threads;
	$_->join for map threads->create($_), \&east, \&west;
}

sub forked {
	fork or repeat(\&spin), exit;
	wait;
}

# The calls are so short that many samples find one half made.
sub left { 1 }
sub right { left() }
sub hurry { left(), right(), &first(\&right, 1) for 1 .. 1000 }
sub hurried { repeat(\&hurry, 0.4) }

sub doze { select undef, undef, undef, 0.01 }
sub sleepy { &first(\&doze, 1) for 1 .. 30 }
sub paused { open my $gate, '<', 'gate' }
sub stuck { &first(\&paused, 1) }

main->can($_)->() for @ARGV;
