from eventcodec._apis.members cimport take_count
