! Worlds, their topology, and the last error.
module weft_worlds
    use mpi_f08, only: MPI_Comm
    use weft_strings
    use weft_types
    implicit none

    type :: weft_world_info
        character(:), allocatable :: version, kernels, blas, network
        integer :: rank, ranks, nodes, threads, machine_rank, most_ranks_per_node, sockets, numa_domains, node_groups
        logical :: shared_memory, topology
        integer(c_int64_t) :: cache_size, memory_limit, tensor_bytes, workspace_peak, peak_bytes, bytes_received, &
                              internode_bytes
    end type

    type, bind(c) :: c_world_info
        type(c_ptr) :: version, kernels, blas
        integer(c_int) :: rank, ranks, nodes, threads
        logical(c_bool) :: shared_memory
        integer(c_int64_t) :: cache_size, memory_limit, tensor_bytes, workspace_peak, peak_bytes, bytes_received, &
                              internode_bytes
        logical(c_bool) :: topology
        integer(c_int) :: machine_rank, most_ranks_per_node, sockets, numa_domains
        type(c_ptr) :: network
        integer(c_int) :: node_groups
    end type

    type :: weft_device_info
        character(:), allocatable :: why_not, name, bus
        logical :: is_used, is_reached_by_mpi
        integer :: sharers
        integer(c_int64_t) :: memory_limit, used_bytes, peak_bytes, bytes_to_device, bytes_to_host
    end type

    type, bind(c) :: c_device_info
        logical(c_bool) :: is_used
        type(c_ptr) :: why_not, name, bus
        integer(c_int) :: sharers
        logical(c_bool) :: is_reached_by_mpi
        integer(c_int64_t) :: memory_limit, used_bytes, peak_bytes, bytes_to_device, bytes_to_host
    end type

    interface weft_world_create
        module procedure create_on_handle, create_on_comm
    end interface

    interface
        type(c_ptr) function c_last_error() bind(c, name='weft_last_error')
            import
        end function

        integer(c_int) function c_world_create(comm, options, world) bind(c, name='weft_fortran_world_create')
            import
            integer(c_int), value :: comm
            type(c_ptr), value :: options
            type(weft_world), intent(out) :: world
        end function

        subroutine c_world_destroy(world) bind(c, name='weft_world_destroy')
            import
            type(weft_world), value :: world
        end subroutine

        integer(c_int) function c_world_get_info(world, info) bind(c, name='weft_world_get_info')
            import
            type(weft_world), value :: world
            type(c_world_info), intent(out) :: info
        end function

        integer(c_int) function c_world_get_device(world, info) bind(c, name='weft_world_get_device')
            import
            type(weft_world), value :: world
            type(c_device_info), intent(out) :: info
        end function
    end interface

contains

    function weft_last_error() result(message)
        character(:), allocatable :: message
        call from_c(c_last_error(), message)
    end function

    integer function create_on_handle(comm, world, options) result(status)
        integer, intent(in) :: comm
        type(weft_world), intent(out) :: world
        character(*), intent(in), optional :: options
        type(string_storage), target :: storage
        status = c_world_create(comm, to_c_or_null(options, storage), world)
    end function

    integer function create_on_comm(comm, world, options) result(status)
        type(MPI_Comm), intent(in) :: comm
        type(weft_world), intent(out) :: world
        character(*), intent(in), optional :: options
        status = create_on_handle(comm%MPI_VAL, world, options)
    end function

    subroutine weft_world_destroy(world)
        type(weft_world), intent(inout) :: world
        call c_world_destroy(world)
        world = weft_world()
    end subroutine

    integer function weft_world_get_info(world, info) result(status)
        type(weft_world), intent(in) :: world
        type(weft_world_info), intent(out) :: info
        type(c_world_info) :: c
        status = c_world_get_info(world, c)
        if (status /= WEFT_OK) return
        info%rank = c%rank
        info%ranks = c%ranks
        info%nodes = c%nodes
        info%threads = c%threads
        info%shared_memory = c%shared_memory
        info%cache_size = c%cache_size
        info%memory_limit = c%memory_limit
        info%tensor_bytes = c%tensor_bytes
        info%workspace_peak = c%workspace_peak
        info%peak_bytes = c%peak_bytes
        info%bytes_received = c%bytes_received
        info%internode_bytes = c%internode_bytes
        info%topology = c%topology
        info%machine_rank = c%machine_rank
        info%most_ranks_per_node = c%most_ranks_per_node
        info%sockets = c%sockets
        info%numa_domains = c%numa_domains
        info%node_groups = c%node_groups
        call from_c(c%version, info%version)
        call from_c(c%kernels, info%kernels)
        call from_c(c%blas, info%blas)
        call from_c(c%network, info%network)
    end function

    integer function weft_world_get_device(world, info) result(status)
        type(weft_world), intent(in) :: world
        type(weft_device_info), intent(out) :: info
        type(c_device_info) :: c
        status = c_world_get_device(world, c)
        if (status /= WEFT_OK) return
        info%is_used = c%is_used
        info%sharers = c%sharers
        info%is_reached_by_mpi = c%is_reached_by_mpi
        info%memory_limit = c%memory_limit
        info%used_bytes = c%used_bytes
        info%peak_bytes = c%peak_bytes
        info%bytes_to_device = c%bytes_to_device
        info%bytes_to_host = c%bytes_to_host
        call from_c(c%why_not, info%why_not)
        call from_c(c%name, info%name)
        call from_c(c%bus, info%bus)
    end function
end module
