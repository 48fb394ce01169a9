from eventcodec.apis.members cimport without
from eventcodec.jsontext cimport parse_json, write_json
from eventcodec.message cimport parse_arguments
