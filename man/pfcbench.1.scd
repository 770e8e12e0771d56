pfcbench(1)

# NAME

pfcbench - test whether a lossless Ethernet link will drop a frame in production

# SYNOPSIS

*pfcbench* _COMMAND_ [_OPERAND_...] [_OPTION_...] [*--* _EAL-ARGUMENT_...]

*pfcbench* *--help* | *--version*

# DESCRIPTION

*pfcbench* pauses a device with 802.1Qbb frames, times how fast it stops, counts frames into its
buffer, and judges the headroom against the cable and the peer that production will have. It also
tests PFC conformance, congestion control, forwarding and industrial networks. Other commands
generate traffic, serve the Open Traffic Generator API, read captures, and size buffers.

It runs on NICs and virtual devices through DPDK. A profile with no ports runs on a built-in model,
and needs no privileges; the first line of such a result says MODELLED. Each figure comes with its
bounds, and bounds that straddle a limit give an inconclusive verdict.

Results go to standard output, and progress and errors to standard error.

# COMMANDS

@commands@

# FORMULAS

@formulas@

# TESTS

@tests@

# BUILT-IN PROFILES

A _PROFILE_ is a file in the format of *pfcbench-profile*(5), or one of these names.

@profiles@

# EXIT STATUS

*0*
	The device passed, or was only measured because no limit applied.

*1*
	The device failed, or *compare* found a regression.

*2*
	The usage or the input was bad.

*3*
	The command could not run, could not write its result, or could not restore a NIC.

*4*
	The result is inconclusive, or the tester does not support a test.

# ENVIRONMENT

*NO_COLOR*
	If it is set, verdicts on a terminal have no colour.

*PFCBENCH_COMMAND*
	Set for the *device.start* command: the perftest command to run on the host of a NIC under test.

*PFCBENCH_DEVICE_PORT*
	Set for the *device.counters* command in a run that goes port by port: the present port.

*PFCBENCH_PASSWORD*
	The password that *serve* asks of its clients. Without it, one is made at each start.

*PFCBENCH_ROOT*
	For tests: a folder under which to look for _/sys_, _/proc_, _/lib_ and _/run_.

# FILES

*--out* _DIR_ writes _result.json_, _report.html_, _junit.xml_, _samples.csv_,
_resolved-profile.cfg_, any captures, and _manifest.sha256_. The files of an earlier run are kept
with a number, as in _result.1.json_. A run that gives no result writes _failure.txt_. The profile's
shell commands go to _commands.cfg_, which may hold passwords and which only its owner can read.

_/run/pfcbench/_ has each open port's lock, and the journal of its NIC's original settings, which
*pfcbench restore* reads. A user who can't write there has _/tmp/pfcbench-UID/_ instead.

Under the installation's prefix, which is _/usr_ for the Debian package:

_share/pfcbench/profiles/_
	The built-in profiles, to copy and change.

_share/pfcbench/result.schema.json_
	The JSON Schema of a result.

_share/pfcbench/scripts/_
	_setup-host.sh_, which prepares a host, and the Ansible playbook _fleet/fleet.yml_.

_share/pfcbench/sonic-mgmt/_
	The adapter with which the tests of sonic-mgmt use *serve*. Put it first on *PYTHONPATH*.

_share/doc/pfcbench/_
	The manual. Start with _README.md_, which has a page for each job.

# EXAMPLES

Test the modelled switch, then one with too little headroom, and see what moved:

```
pfcbench run --out before
pfcbench run --set model.headroom=48KiB --out after
pfcbench compare before after
```

Rehearse the acceptance of a SONiC switch from its own configuration, and write the fix:

```
pfcbench import config_db.json > leaf.cfg
pfcbench run leaf.cfg --model --out rehearsal
pfcbench config sonic leaf.cfg --from rehearsal/result.json --against config_db.json > patch.json
```

Judge a SONiC switch for half small frames, as most vendors size it, instead of the worst case:

```
pfcbench audit config_db.json --chip spectrum-2 --small-packets 50%
```

# SEE ALSO

*pfcbench-profile*(5)
