pfcbench-profile(5)

# NAME

pfcbench-profile - the file that describes a lab and its tests to pfcbench

# DESCRIPTION

A profile is a libconfig file. It says how the tester is cabled, how the device under test is
configured, what the production link will be like, and which tests to run. A profile with no *ports*
runs on its *model*, and one with no *tests* runs pause-response and headroom.

Rates, times, sizes and lengths are strings with units: "100G", "1.5us", "96KiB", "50m". KB is 1,000
bytes and KiB is 1,024. A frame's size includes its FCS. A file that a profile names is found from
the profile's own folder; an *@include* is also looked for beside the file that has it.

An unknown or repeated key is an error. So is a value that could mean two things, such as 1,500 or a
speed with no unit. A profile can have 4 MiB with its includes; _docs/reference/limits.md_ in the
manual has the other limits.

A key such as *link.speed* is written inside its group. *ports*, *streams* and *deployment.links*
are lists of groups, each with a *name*; *tests* is a list of groups, each with a *test*. On the
command line, *--set* _KEY_=_VALUE_ takes any key as it is spelt below.

# EXAMPLE

```
name = "leaf 1";
link = { speed = "100G"; cable = "3m"; };
ports = ( { name = "a"; device = "0000:3b:00.0"; },
          { name = "b"; device = "0000:3b:00.1"; } );
deployment = { cable = "100m"; peer_response = "standard"; };
tests = ( { test = "pause-response"; trials = 500; },
          { test = "headroom"; } );
```

# KEYS

@keys@

# SEE ALSO

*pfcbench*(1)
