# Changing the shipped units for one test.

# override_unit SERVICE SETTING: until the test ends, which restarts it if it was running.
override_unit() {
	local directory=/run/systemd/system/$1.service.d afterwards=:
	! systemctl -q is-active "$1" || afterwards="systemctl restart $1"
	at_end "rm -r $directory; systemctl daemon-reload; systemctl reset-failed $1; $afterwards"
	mkdir "$directory"
	printf '[Service]\n%s\n' "$2" >"$directory/test.conf"
	systemctl daemon-reload
}
