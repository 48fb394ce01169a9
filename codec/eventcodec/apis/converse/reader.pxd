from eventcodec.apis.members cimport as_blob, as_object, leftovers, take, take_optional
