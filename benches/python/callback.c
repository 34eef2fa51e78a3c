/* The least that a tool can do at each call: callbacks that return at once. */

#include <Python.h>

static PyObject *callback(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
  (void)module, (void)arguments, (void)count;
  Py_RETURN_NONE;
}

static int hook(PyObject *object, PyFrameObject *frame, int event, PyObject *argument) {
  (void)object, (void)frame, (void)event, (void)argument;
  return 0;
}

static PyObject *set_profile(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  PyEval_SetProfile(hook, NULL);
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"callback", (PyCFunction)(void (*)(void))callback, METH_FASTCALL, NULL},
    {"set_profile", set_profile, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT, .m_name = "callback", .m_methods = methods};

PyMODINIT_FUNC PyInit_callback(void) { return PyModule_Create(&definition); }
