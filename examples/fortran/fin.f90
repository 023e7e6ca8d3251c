! Steady conduction along a cooling fin, by finite differences. It reads fin.nml and writes fin.out.
program fin
  implicit none
  integer, parameter :: cells = 400
  double precision, parameter :: length = 0.05d0, base = 80d0  ! m; K above the air
  double precision :: conductivity, film, thickness, dx, loss, ratio(cells), excess(0:cells)
  integer :: i, file
  namelist /properties/ conductivity, film, thickness

  open (newunit=file, file='fin.nml', status='old')
  read (file, properties)
  close (file)

  ! The tip is insulated. From there inwards, each node's excess is a known ratio of its neighbour's.
  dx = length / cells
  loss = 2 * film / (conductivity * thickness) * dx**2
  ratio(cells) = 2 / (2 + loss)
  do i = cells - 1, 1, -1
    ratio(i) = 1 / (2 + loss - ratio(i + 1))
  end do
  excess(0) = base
  do i = 1, cells
    excess(i) = ratio(i) * excess(i - 1)
  end do

  open (newunit=file, file='fin.out')
  write (file, '(a, d22.14)') 'HEAT FLOW (W/m) =', 2 * film * dx * (sum(excess) - (excess(0) + excess(cells)) / 2)
  write (file, '(a)') 'POSITION  EXCESS'
  write (file, '(f8.4, d22.14)') (i * dx, excess(i), i = cells / 10, cells, cells / 10)
  close (file)
end program fin
