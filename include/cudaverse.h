/* The engine as a library. */
#pragma once
