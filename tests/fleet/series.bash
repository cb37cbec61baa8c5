# What the tests of Pyroscope and of OTLP share.

# shellcheck source=tests/fleet/fleet.bash
source "${BASH_SOURCE[0]%/*}/fleet.bash"

setup() {
	harness_setup
	START=$((EPOCHSECONDS / 60 * 60 - 600))
	MINUTE="$START|$((START + 60))"
}

# taken_is JQ-CONDITION: about the list of all that the server has taken.
taken_is() {
	jq --slurp . taken.json >all.json
	expect_json all.json "$1"
}

requests_are() {
	jq --slurp . requests.json >all.json
	expect_json all.json "$1"
}

three_services() {
	host_with_history web <<-END
		span|$MINUTE|0|0
		$MINUTE|1|comm=a|main
		$MINUTE|20|comm=b|main
		$MINUTE|300|comm=c|main
	END
}

# They have 4,003 samples in all.
thousand_services() {
	host_with_history web < <(
		echo "span|$MINUTE|0|0"
		seq 1000 | awk -v minute="$MINUTE" '{ printf "%s|%d|comm=s%d unit=s%d.service|main;f%d\n", minute, 1 + $1 % 7, $1, $1, $1 }'
	)
}

# make_certificate NAME: NAME.pem and NAME.key, for 127.0.0.1.
make_certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$1" \
		-addext subjectAltName=IP:127.0.0.1 -keyout "$1.key" -out "$1.pem" 2>/dev/null
}
