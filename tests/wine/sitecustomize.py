"""Wine aborts on the WMI query behind `platform.machine()`, which `numpy.testing` calls. Python can do without it."""

import platform


def _no_wmi(*query):
    raise OSError("WMI is not used under Wine")


platform._wmi_query = _no_wmi
