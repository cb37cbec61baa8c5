# The DaemonSet as the arguments of `podman run`, one on each line. A field that is not known here is an error,
# so no privilege can be in the manifest and not in the test. $scratch holds the emptyDirs.

def only($known):
	(keys - $known) as $rest | if $rest == [] then . else error("podman has no option for \($rest)") end;

def profile($option; $unconfined):
	if .type == "Unconfined" then "--security-opt=\($option)=\($unconfined)"
	elif . == null or .type == "RuntimeDefault" then empty
	else error("podman has no option for \(.)") end;

def security:
	only(["runAsUser", "allowPrivilegeEscalation", "readOnlyRootFilesystem", "seccompProfile", "appArmorProfile",
		"seLinuxOptions", "capabilities"])
	| "--user=\(.runAsUser)",
	(select(.allowPrivilegeEscalation == false) | "--security-opt=no-new-privileges"),
	(select(.readOnlyRootFilesystem) | "--read-only", "--read-only-tmpfs=false"),
	(.seccompProfile // {type: "Unconfined"} | profile("seccomp"; "unconfined")),
	(.appArmorProfile | profile("apparmor"; "unconfined")),
	(.seLinuxOptions // empty | only(["type"]) | "--security-opt=label=type:\(.type)"),
	(.capabilities | "--cap-drop=\(.drop[])", "--cap-add=\(.add[])");

def mount($volumes):
	only(["name", "mountPath", "readOnly"]) as $mount
	| $volumes[] | select(.name == $mount.name) | only(["name", "hostPath", "emptyDir"])
	| "--volume=\(.hostPath.path // "\($scratch)/\(.name)"):\($mount.mountPath):\(if $mount.readOnly then "ro" else "rw" end)";

def variable:
	if .valueFrom.fieldRef.fieldPath == "spec.nodeName" then "--env=\(.name)=\($node)"
	else only(["name", "value"]) | "--env=\(.name)=\(.value)" end;

.spec.template.spec
| only(["nodeSelector", "tolerations", "automountServiceAccountToken", "enableServiceLinks", "hostPID", "containers",
	"volumes"])
| .volumes as $volumes
| "--network=none", "--cgroupns=private", (select(.hostPID) | "--pid=host"),
(.containers[]
	| only(["name", "image", "imagePullPolicy", "env", "securityContext", "resources", "readinessProbe", "volumeMounts"])
	| (.env[] | variable), (.securityContext | security), (.volumeMounts[] | mount($volumes)),
	"--memory=\(.resources.limits.memory | rtrimstr("i"))", .image)
