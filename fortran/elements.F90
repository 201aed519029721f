! One module for each type of element. Their generic names merge in the module weft.

#define ELEMENT real(c_float)
#define TYPE_CODE WEFT_F32
module weft_elements_f32
#include "elements.inc"
end module

#define ELEMENT real(c_double)
#define TYPE_CODE WEFT_F64
module weft_elements_f64
#include "elements.inc"
end module

#define ELEMENT complex(c_float_complex)
#define TYPE_CODE WEFT_C64
module weft_elements_c64
#include "elements.inc"
end module

#define ELEMENT complex(c_double_complex)
#define TYPE_CODE WEFT_C128
module weft_elements_c128
#include "elements.inc"
end module
