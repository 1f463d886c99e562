"""The tool that sends FHIR."""

from opseval.health.formats.fhir.resources import MEDIA_TYPE
from opseval.proxy.tools.system_tools import HttpTools


class FhirTools(HttpTools):
    """An HTTP tool whose bodies have FHIR's media type."""

    media_type = MEDIA_TYPE
