#include "viz/window/window.h"

#include <SDL.h>
#include <math.h>
#include <string.h>

#include "base/error.h"

enum { PLAY_MILLISECONDS = 120, POLL_MILLISECONDS = 8, DRAG_PIXELS = 4 };

typedef struct {
    Arena *arena;
    Viewer *viewer;
    Painter *painter;
    SDL_Window *window;
    SDL_Renderer *renderer;
    SDL_Texture *texture;
    Arena *canvas_arena;
    Canvas canvas;
    float units; // of the drawing, for each of the window's own
    int pressed_x, dragged_x;
    bool is_pressed, is_dragging;
} Window;

static void require(bool holds) {
    if (!holds)
        fail_input("cannot open a window: %s. Without a display, use --screenshot or --html",
                   SDL_GetError());
}

// On a high-DPI display the window has more pixels than units of its own.
static void fit_canvas(Window *window) {
    int width, height;
    require(SDL_GetRendererOutputSize(window->renderer, &width, &height) == 0);
    if (window->texture && width == window->canvas.width && height == window->canvas.height) return;
    if (window->texture) {
        SDL_DestroyTexture(window->texture);
        arena_destroy(window->canvas_arena);
    }
    window->canvas_arena = arena_child(window->arena);
    window->canvas =
        (Canvas){ARENA_NEW(window->canvas_arena, uint32_t, (size_t)width * height), width, height};
    window->texture = SDL_CreateTexture(window->renderer, SDL_PIXELFORMAT_RGB888,
                                        SDL_TEXTUREACCESS_STREAMING, width, height);
    require(window->texture);
}

static void redraw(Window *window) {
    fit_canvas(window);
    Canvas canvas = window->canvas;
    int width, height;
    SDL_GetWindowSize(window->window, &width, &height);
    window->units = 1 / viewer_scale(width, height);
    Arena *frame = arena_child(window->arena);
    Drawing drawing = viewer_draw(window->viewer, frame, (float)width * window->units,
                                  (float)height * window->units);
    paint(window->painter, &drawing, (float)canvas.width / drawing.width, canvas);
    SDL_UpdateTexture(window->texture, NULL, canvas.pixels,
                      canvas.width * (int)sizeof *canvas.pixels);
    SDL_RenderCopy(window->renderer, window->texture, NULL, NULL);
    SDL_RenderPresent(window->renderer);
    SDL_SetWindowTitle(window->window, viewer_describe(window->viewer, frame));
    arena_destroy(frame);
}

// Characters come as text, so that they follow the keyboard's layout.
static int key_of(SDL_Keycode code) {
    switch (code) {
    case SDLK_LEFT: return KEY_LEFT;
    case SDLK_RIGHT: return KEY_RIGHT;
    case SDLK_UP: return KEY_UP;
    case SDLK_DOWN: return KEY_DOWN;
    case SDLK_ESCAPE: return KEY_ESCAPE;
    case SDLK_TAB: return '\t';
    case SDLK_F1: return '?';
    default: return 0;
    }
}

static void move_pointer(Window *window, int x, int y) {
    window->viewer->pointer_x = (float)x * window->units;
    window->viewer->pointer_y = (float)y * window->units;
    if (!window->is_pressed) return;
    window->is_dragging |= abs(x - window->pressed_x) > DRAG_PIXELS;
    if (!window->is_dragging) return;
    viewer_drag(window->viewer, (float)(x - window->dragged_x) * window->units);
    window->dragged_x = x;
}

static void press_button(Window *window, const SDL_MouseButtonEvent *button) {
    if (button->button != SDL_BUTTON_LEFT) return;
    move_pointer(window, button->x, button->y);
    window->viewer->is_clicked = window->is_pressed && !window->is_dragging && !button->state;
    window->is_pressed = button->state == SDL_PRESSED;
    window->is_dragging = false;
    window->pressed_x = window->dragged_x = button->x;
}

// Returns whether later events depend on a frame being drawn first.
static bool handle(Window *window, const SDL_Event *event) {
    Viewer *viewer = window->viewer;
    View view = viewer->view;
    switch (event->type) {
    case SDL_QUIT: viewer->has_quit = true; break;
    case SDL_KEYDOWN: viewer_key(viewer, key_of(event->key.keysym.sym)); break;
    case SDL_TEXTINPUT: viewer_key(viewer, (unsigned char)event->text.text[0]); break;
    case SDL_MOUSEMOTION: move_pointer(window, event->motion.x, event->motion.y); break;
    case SDL_MOUSEBUTTONDOWN:
    case SDL_MOUSEBUTTONUP: press_button(window, &event->button); break;
    case SDL_MOUSEWHEEL:
        viewer_wheel(viewer, event->wheel.preciseY);
        viewer_drag(viewer, -20 * event->wheel.preciseX);
        break;
    case SDL_WINDOWEVENT:
        if (event->window.event == SDL_WINDOWEVENT_LEAVE)
            viewer->pointer_x = viewer->pointer_y = -1;
        break;
    default: break;
    }
    return viewer->is_clicked || viewer->view != view || event->type == SDL_TEXTINPUT;
}

// SDL falls back on drivers that show nothing, where the window would wait for ever.
static void start_video(void) {
    SDL_SetHint(SDL_HINT_MOUSE_FOCUS_CLICKTHROUGH, "1");
    SDL_SetHint(SDL_HINT_VIDEO_ALLOW_SCREENSAVER, "1");
    SDL_SetHint(SDL_HINT_VIDEO_X11_NET_WM_BYPASS_COMPOSITOR, "0");
    require(SDL_Init(SDL_INIT_VIDEO) == 0);
    const char *driver = SDL_GetCurrentVideoDriver();
    SDL_SetError("there is no display");
    require(strcmp(driver, "offscreen") != 0 && strcmp(driver, "dummy") != 0);
}

// SDL's own wait wakes itself by a message to the window, and X11 ends the process if that arrives
// after the window has closed.
static bool await_event(SDL_Event *event, uint64_t until) {
    while (!SDL_PollEvent(event)) {
        if (SDL_GetTicks64() >= until) return false;
        SDL_Delay(POLL_MILLISECONDS);
    }
    return true;
}

void window_run(Arena *arena, Viewer *viewer, Painter *painter, int width, int height) {
    Window window = {.arena = arena, .viewer = viewer, .painter = painter};
    start_video();
    window.window =
        SDL_CreateWindow("Heddle", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, width, height,
                         SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
    require(window.window);
    SDL_SetWindowMinimumSize(window.window, VIEWER_WIDTH / 2, VIEWER_HEIGHT / 2);
    require((window.renderer = SDL_CreateRenderer(window.window, -1, 0)));
    viewer->is_interactive = true;

    for (uint64_t next_step = 0; !viewer->has_quit;) {
        redraw(&window);
        SDL_Event event;
        if (await_event(&event, viewer->is_playing ? next_step : UINT64_MAX))
            while (!handle(&window, &event) && SDL_PollEvent(&event)) continue;
        if (viewer->is_playing && SDL_GetTicks64() >= next_step) {
            next_step = SDL_GetTicks64() + PLAY_MILLISECONDS;
            viewer_play(viewer);
        }
    }
    SDL_DestroyRenderer(window.renderer);
    SDL_DestroyWindow(window.window);
    SDL_Quit();
}
