"""Wine aborts on the WMI query of `platform.machine()`, which Numba and `numpy.testing` call. Python can do without."""

import platform


def _no_wmi(*query):
    raise OSError("WMI is not used under Wine")


platform._wmi_query = _no_wmi
