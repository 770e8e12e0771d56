"""A small SONiC switch to import and to patch."""
import json

NEAR = "pg_lossless_100000_5m_profile"
FAR = "pg_lossless_100000_300m_profile"
POOL = "ingress_lossless_pool"
CABLES = {"Ethernet0": "5m", "Ethernet4": "5m", "Ethernet8": "5m",
          "Ethernet12": "300m", "Ethernet16": "300m"}


def lossless_profile(xoff):
    return {"pool": POOL, "size": "4608", "xon": "4608", "xoff": str(xoff), "dynamic_th": "0"}


def leaf():
    """A Trident 3 with a shared headroom pool. Only its 300 m ports have too little headroom."""
    def each(fields, suffix=""):
        return {port + suffix: dict(fields) for port in CABLES}

    return {
        "DEVICE_METADATA": {"localhost": {"hostname": "leaf", "hwsku": "Arista-7050CX3-32S-C32",
                                          "buffer_model": "traditional"}},
        "PORT": each({"speed": "100000", "mtu": "9100", "admin_status": "up", "fec": "rs"}),
        "CABLE_LENGTH": {"AZURE": dict(CABLES)},
        "BUFFER_POOL": {POOL: {"mode": "dynamic", "type": "ingress", "size": "30000000",
                               "xoff": "2000000"}},
        "BUFFER_PROFILE": {NEAR: lossless_profile(200000), FAR: lossless_profile(100000)},
        "BUFFER_PG": {port + "|3-4": {"profile": NEAR if cable == "5m" else FAR}
                      for port, cable in CABLES.items()},
        "PORT_QOS_MAP": each({"pfc_enable": "3,4", "dscp_to_tc_map": "AZURE"}),
        "DSCP_TO_TC_MAP": {"AZURE": {"0": "1", "3": "3", "4": "4", "33": "8", "48": "6"}},
        "QUEUE": each({"wred_profile": "LOSSLESS"}, "|3"),
        "WRED_PROFILE": {"LOSSLESS": {"ecn": "ecn_all", "green_min_threshold": "1048576",
                                      "green_max_threshold": "2097152",
                                      "green_drop_probability": "5"}},
        "PFC_WD": {"GLOBAL": {"POLL_INTERVAL": "100"},
                   **each({"action": "drop", "detection_time": "400", "restoration_time": "600"})},
    }


def without_shared_pool(tables):
    del tables["BUFFER_POOL"][POOL]["xoff"]
    for fields in tables["BUFFER_PROFILE"].values():
        fields["size"] = str(int(fields["xon"]) + int(fields["xoff"]))
    return tables


def on_spectrum(tables):
    tables["DEVICE_METADATA"]["localhost"]["hwsku"] = "ACS-MSN4600C"
    return tables


def with_dynamic_buffers(tables):
    tables["DEVICE_METADATA"]["localhost"]["buffer_model"] = "dynamic"
    tables["BUFFER_POOL"][POOL] = {"mode": "dynamic", "type": "ingress"}
    tables["DEFAULT_LOSSLESS_BUFFER_PARAMETER"] = {"AZURE": {"default_dynamic_th": "1"}}
    tables["BUFFER_PG"] = {key: {"profile": "NULL"} for key in tables["BUFFER_PG"]}
    del tables["BUFFER_PROFILE"]
    return on_spectrum(tables)


def renamed(tables, old, new):
    return json.loads(json.dumps(tables).replace(json.dumps(old), json.dumps(new)))


def prose(text):
    """Comments as one line."""
    return " ".join(text.replace("#", " ").replace("!", " ").split())
