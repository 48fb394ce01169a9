from eventcodec._apis.members cimport take, take_optional, leftovers, without_blanks
