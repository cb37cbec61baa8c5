#!/usr/bin/env bats
# profd-push under its unit.

load guest
load units

push_is() {
	profd-push --status --json >push.json || true
	[[ $(jq "$1" push.json) == true ]] || fail "not true: $1" "$(jq -c . push.json)"
}

@test "profd-push is off until it is set up, and then sends from its sandbox" {
	run -1 systemctl is-enabled profd-push
	run -3 systemctl is-active profd-push
	# It takes any request, and notes the credentials.
	cat >/run/server.pl <<-'END'
		use IO::Socket::INET;
		my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:4040", Listen => 8) or die;
		while (my $client = $server->accept) {
			my $head = do { local $/ = "\r\n\r\n"; <$client> };
			read $client, my $body, ($head =~ /Content-Length: (\d+)/)[0];
			open my $mark, ">", "/run/pushed" if $head =~ /Bearer sesame/;
			print $client "HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
		}
	END
	start_unit server perl /run/server.pl
	cp /etc/profd-push.conf .
	at_end 'cp profd-push.conf /etc; rm -f /run/token /run/pushed /run/server.pl'
	install -g profd-push -m 640 <(echo sesame) /run/token
	printf '%s\n' 'pyroscope = http://localhost:4040' 'pyroscope-credentials = /run/token' \
		'interval = 2s' 'backfill = 0' >>/etc/profd-push.conf

	# A call that the filter denies then kills, and does not just fail.
	override_unit profd-push SystemCallErrorNumber=kill
	echo profd-push >>units
	systemctl start profd-push
	eventually test -e /run/pushed
	eventually push_is '.pyroscope.up_to_date'
	[[ $(property StatusText profd-push) == 'pyroscope: '*lag* ]]
	[ "$(stat -c %U "/proc/$(property MainPID profd-push)")" = profd-push ]
	systemd-analyze security --threshold=15 profd-push >/dev/null
	systemctl stop profd-push
	[ "$(property Result profd-push) $(property NRestarts profd-push)" = "success 0" ]
}
